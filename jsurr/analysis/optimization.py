"""``optimize``: the best design whose limits hold for the real system, with a given confidence."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray, Scalar

from jsurr.analysis.design_search import (
    DesignProblem,
    SampledRisk,
    explore,
    search,
    typical_changes,
)
from jsurr.analysis.goals import Limit, RiskOf, as_objective
from jsurr.analysis.risk_bound import bound_risks, fit_and_test
from jsurr.analysis.risk_estimate import RiskEstimate
from jsurr.conservative.calibrated import SAMPLES
from jsurr.conservative.evidence import Evidence
from jsurr.core.arguments import Runs, as_runs
from jsurr.core.fitting import as_model
from jsurr.core.model import Model
from jsurr.core.per_run import for_output
from jsurr.errors import JsurrError
from jsurr.inputs.designs import sobol_replicates
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.numerics.checks import as_confidence, as_count, as_instance, as_key

Cost = Callable[[Mapping[str, Scalar]], Scalar]
# A margin is measured at a design, and moves that design. This many rounds let both settle.
ROUNDS = 7
# The search aims inside each limit by this share of the margin and this share of the risk's scale,
# and by twice as much after each design that misses.
SPARE_MARGIN, SPARE_SCALE = 0.03, 5e-4
# A feasible design is final if a limit has under this many such spares, or it moved by less than
# this share of the bounds.
TIGHT, SETTLED = 4, 2e-3


@dataclasses.dataclass(frozen=True)
class Optimum:
    nearest: dict[str, float]  # the best design; or, if none is feasible, the nearest to it
    cost: float  # there
    limits: list[Limit]
    risks: list[RiskEstimate]  # there, for each limit
    reason: str | None  # why no design is returned

    @property
    def feasible(self) -> bool:
        return self.reason is None

    @property
    def design(self) -> dict[str, float] | None:
        """The design to build, or None."""
        return self.nearest if self.feasible else None


def optimize(
    model: Model,
    x: Any,
    y: Any,
    inputs: Inputs,
    minimize: RiskOf | Cost,
    subject_to: Sequence[Limit] = (),
    confidence: float = 0.95,
    *,
    key: PRNGKeyArray | None = None,
    starts: int = 8,
) -> Optimum:
    """Choose the ``Design`` variables of ``inputs``, so that every limit's bound is met.

    Args:
        model: any model. It is fitted to each output that a goal names.
        x: runs that spread over the design variables and the random inputs together.
        y: their outputs, (n,) or (n, q).
        inputs: distributions, and at least one ``Design``.
        minimize: a ``RiskOf`` an output; or a JAX function of the design variables, by name.
        subject_to: limits such as ``RiskOf(AVaR(0.9), output=1) <= 0.11``.
        confidence: of each limit's bound, which is that of ``estimate_risk`` at the design.
        key: for the samples and the starts. None is a fixed key.
        starts: how many searches run side by side.
    """
    model, runs = as_model(model), as_runs(x, y, None)
    columns = runs.y.reshape(len(runs.y), -1).T

    @cache
    def tested(output: int) -> tuple[Evidence, Runs]:
        if output >= len(columns):
            raise JsurrError(f"There is no output {output}: y has {len(columns)}, counted from 0.")
        own = runs._replace(y=columns[output])
        return fit_and_test(for_output(model, output, len(columns)), own), own

    inputs = as_inputs(inputs).matching(runs.x.shape[1])
    return optimize_tested(tested, inputs, minimize, subject_to, confidence, key, starts)


class _KnownCost(eqx.Module):
    function: Cost = eqx.field(static=True)
    names: tuple[str, ...] = eqx.field(static=True)

    def __call__(self, design: Array) -> Scalar:
        return self.function(dict(zip(self.names, design, strict=True)))


def optimize_tested(
    tested: Callable[[int], tuple[Evidence, Runs]],
    inputs: Inputs,
    minimize: RiskOf | Cost,
    subject_to: Sequence[Limit],
    confidence: float,
    key: PRNGKeyArray | None,
    starts: int = 8,
) -> Optimum:
    """``optimize``, given each output's evidence and runs."""
    limits = _as_limits(minimize, subject_to)
    confidence, key, names = as_confidence(confidence), as_key(key), inputs.design_names
    if not names:
        raise JsurrError('No input is a design variable. Mark some as js.Design, or as "design".')
    low, high = inputs.design_bounds
    levels = sobol_replicates(1, max(as_count("starts", starts, 1), 8), len(names), key)[0]
    spread = low[None] + np.asarray(levels) * (high - low)[None]
    ceilings = np.array([limit.measure.sign * limit.bound for limit in limits])

    def sampled(goal: RiskOf | Limit, design: Array) -> SampledRisk:
        return SampledRisk.near(design, tested(goal.output)[0].surrogate, goal.measure, inputs, key)

    def bounded(goal: RiskOf | Limit, design: Array) -> RiskEstimate:
        settings = (confidence, key, SAMPLES, design)
        return bound_risks(*tested(goal.output), inputs, [goal.measure], *settings)[0]

    def problem_near(design: Any) -> DesignProblem:
        known = not isinstance(minimize, RiskOf)
        cost = _KnownCost(minimize, names) if known else sampled(minimize, design)
        return DesignProblem(cost, [sampled(each, design) for each in limits], ceilings, low, high)

    problem = problem_near((low + high) / 2)
    units = typical_changes(problem, spread)
    if not np.isfinite(units).all():
        raise JsurrError("The cost or a surrogate is not finite within the design's bounds.")
    design = explore(problem, (low + high) / 2, spread[:starts], units)
    caution, tried = 1.0, []
    for attempt in range(ROUNDS):
        risks = jax.device_get(list(map(partial(bounded, design=design), limits)))
        uppers = np.array([risk.measure.sign * risk.upper for risk in risks])
        margins = uppers - [risk.measure.sign * risk.estimate for risk in risks]
        spare = caution * (SPARE_MARGIN * margins + SPARE_SCALE * np.asarray(units[1:]))
        excess = np.max((uppers - ceilings) / units[1:], initial=0.0)
        moved = np.max(np.abs(design - tried[-1][0]) / (high - low)) if tried else np.inf
        tried.append((design, risks, excess))
        tight = attempt > 0 and np.any(ceilings - uppers <= TIGHT * spare)
        if np.isinf(uppers).any() or (excess == 0 and (tight or moved < SETTLED)):
            break
        if attempt and excess:
            caution, spare = 2 * caution, 2 * spare
        # The offset makes the small sample agree with the full bound at this design.
        problem = problem_near(design)
        offsets = uppers - [risk(design) for risk in problem.risks]
        problem = problem._replace(ceilings=ceilings - offsets - spare)
        design, feasible = search(problem, design[None], units)
        if not feasible:
            design, _ = search(
                problem, explore(problem, design, spread[:starts], units)[None], units
            )

    design, risks, _ = min(reversed(tried), key=lambda each: each[2])
    cost = (
        bounded(minimize, design).estimate if isinstance(minimize, RiskOf) else problem.cost(design)
    )
    chosen = dict(zip(names, map(float, design), strict=True))
    return Optimum(chosen, float(cost), limits, risks, _reason(limits, risks))


def _as_limits(minimize: Any, subject_to: Any) -> list[Limit]:
    if isinstance(minimize, RiskOf):
        as_objective(minimize)
    elif not callable(minimize) or isinstance(minimize, eqx.Module):
        raise JsurrError(
            "minimize takes js.RiskOf(js.Mean(), output=0), or a function of a design."
        )
    listed = subject_to if isinstance(subject_to, list | tuple) else [subject_to]
    example = "js.RiskOf(js.AVaR(0.9)) <= 0.11"
    return [as_instance("A limit", each, Limit, example) for each in listed]


def _reason(limits: list[Limit], risks: list[RiskEstimate]) -> str | None:
    def broken(figure: str) -> list[tuple[int, Limit, Any]]:
        numbered = enumerate(zip(limits, risks, strict=True), 1)
        return [
            (number, limit, risk)
            for number, (limit, risk) in numbered
            if not limit.measure.sign * (getattr(risk, figure) - limit.bound) <= 0
        ]

    if not broken("upper"):
        return None
    for number, limit, risk in broken("estimate"):
        # The search itself stops this near a limit, so a smaller excess shows nothing.
        if abs(risk.estimate - limit.bound) > 0.02 * abs(limit.bound) or risk.reason is None:
            return (
                f"No design was found that meets the limits: at the nearest, limit {number} is "
                f"estimated at {risk.estimate:.5g}, against {limit.bound:g}. Widen the design "
                "variables' bounds, or relax a limit."
            )
    number, limit, risk = broken("upper")[0]
    if risk.reason:
        return f"Limit {number} has no bound at the best design. {risk.reason}"
    return (
        f"Limit {number} can be met by the estimate, but not by its bound: {risk.upper:.5g}, "
        f"against {limit.bound:g}. Add runs to narrow the margin."
    )
