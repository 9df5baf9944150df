"""``optimize``: the best design whose limits hold for the real system, with a given confidence."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np
from jaxtyping import Array, PRNGKeyArray, Scalar

from jsurr.analysis.design_search import (
    DesignProblem,
    SampledLogOdds,
    SampledRisk,
    explore,
    search,
    typical_changes,
)
from jsurr.analysis.goals import Limit, RiskOf, as_objective
from jsurr.bounds.calibrated import SAMPLES
from jsurr.bounds.failed_runs import FailureSurrogate, chance_of_no_result, fit_failures
from jsurr.bounds.risk_bound import bound_risks, fit_and_test
from jsurr.bounds.risk_estimate import RiskEstimate
from jsurr.bounds.validated_fit import ValidatedFit
from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_confidence, as_count, as_instance, as_key, as_number
from jsurr.core.display import wrap
from jsurr.core.fitting import as_model
from jsurr.core.given import move_to_runs
from jsurr.core.model import Model
from jsurr.data.arguments import as_runs
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.design_variables import at_design, design_bounds, design_names
from jsurr.inputs.designs import sobol_replicates
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.risk.quadrangles import Mean
from jsurr.risk.wording import as_chance
from jsurr.runtime.snapshots import Current

Cost = Callable[[Mapping[str, Scalar]], Scalar]
Tested = Callable[[int], tuple[ValidatedFit, Runs]]
# Tells a risk which model and output it is of, for its words.
Namer = Callable[[RiskEstimate, int], RiskEstimate]
# A margin is measured at a design, and moves that design. This many rounds let both settle.
ROUNDS = 7
# The search aims inside each limit by this share of the margin and this share of the risk's scale,
# and by twice as much after each design that misses.
SPARE_MARGIN, SPARE_SCALE = 0.03, 5e-4
# A chance of no result has no margin, so the search aims this far inside its log odds.
SPARE_LOG_ODDS = 0.02
# A feasible design is final if a limit has under this many such spares, or it moved by less than
# this share of the bounds.
TIGHT, SETTLED = 4, 2e-3
# A classifier of a hundred runs can hardly show that a chance is lower than this.
MAX_NO_RESULT = 0.1


@dataclasses.dataclass(frozen=True, repr=False)
class Optimum:
    """The chosen ``design``, its ``cost`` and its limits' ``risks``; or the ``reason`` for none."""

    nearest: dict[str, float]  # the best design; or, if none is feasible, the nearest to it
    cost: float  # there
    limits: list[Limit]
    risks: list[RiskEstimate]  # there, for each limit
    reason: str | None  # why no design is returned
    objective: str | None = None  # the cost in words, if it is an output's risk
    no_result: float = 0.0  # the chance that a run there fails, for the output where it is highest

    @property
    def feasible(self) -> bool:
        return self.reason is None

    @property
    def design(self) -> dict[str, float] | None:
        """The design to build, or None."""
        return self.nearest if self.feasible else None

    def __repr__(self) -> str:
        lines = ["Best design" if self.feasible else wrap(f"NOT FEASIBLE. {self.reason}")]
        lines += [f"  {name} = {value:.6g}" for name, value in self.nearest.items()]
        lines += ["", f"Cost: estimate {self.cost:.5g}"]
        if self.objective:
            lines.append(wrap(f"{self.objective}, by the model alone.", "  "))
        for number, (limit, risk) in enumerate(zip(self.limits, self.risks, strict=True), 1):
            lines += [f"Limit {number}: {risk.side} {limit.bound:g}", wrap(risk.sentence(), "  ")]
        if self.no_result > 0:
            lines.append(
                f"Chance that a run of this design gives no result: {as_chance(self.no_result)}"
            )
        # A limit on a mean takes its side from its own sign.
        tails = (risk for risk in self.risks if not isinstance(risk.measure, Mean))
        for advice in dict.fromkeys(risk.other_side for risk in tails):
            lines += ["", wrap(advice)]
        return "\n".join(lines)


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
    max_no_result: float = MAX_NO_RESULT,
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
        max_no_result: the largest chance that a run of the design fails, where y has NaN and the
            failures are not at random.
    """
    model, runs = move_to_runs(as_model(model), as_runs(x, y, None, (model, inputs)))
    outputs = runs.y.size // len(runs.y)

    @cache
    def tested(output: int) -> tuple[ValidatedFit, Runs]:
        if output >= outputs:
            raise JsurrError(f"There is no output {output}: y has {outputs}, counted from 0.")
        own = runs.of_output(output)
        return fit_and_test(model, own).with_failures(fit_failures(own)), own

    inputs = as_inputs(inputs).matching(runs.x.shape[1])
    return optimize_tested(
        tested,
        inputs,
        minimize,
        subject_to,
        confidence,
        key,
        starts,
        name=lambda risk, _: risk.by(model.label),
        max_no_result=max_no_result,
    )


def _log_odds(chance: float) -> float:
    chance = min(max(chance, EPSILON), 1 - EPSILON)
    return math.log(chance / (1 - chance))


def _known_cost(function: Cost, names: tuple[str, ...]) -> Current:
    def cost(design: Array) -> Scalar:
        return function(dict(zip(names, design, strict=True)))

    return Current(cost, np.zeros(len(names)))


@dataclasses.dataclass(frozen=True)
class _Goals:
    """The cost and the limits, as the search sees them and as the bounds do."""

    tested: Tested
    inputs: Inputs
    minimize: RiskOf | Cost
    limits: list[Limit]
    confidence: float
    key: PRNGKeyArray
    max_no_result: float

    @property
    def failures(self) -> list[FailureSurrogate]:
        """Of the outputs that a goal names, and that have failed runs."""
        goals = [each for each in (self.minimize, *self.limits) if isinstance(each, RiskOf | Limit)]
        found = (self.tested(output)[0].failures for output in {goal.output for goal in goals})
        return [each for each in found if each is not None]

    @property
    def avoidable(self) -> list[FailureSurrogate]:
        """Those that depend on the inputs. Each is one more limit, after the user's."""
        return [each for each in self.failures if each.is_local and self.max_no_result < 1]

    @property
    def ceilings(self) -> np.ndarray:
        own = [limit.measure.sign * limit.bound for limit in self.limits]
        return np.array(own + [_log_odds(self.max_no_result) for _ in self.avoidable])

    def chances(self, failures: list[FailureSurrogate], design: Array) -> list[float]:
        return [chance_of_no_result(each, at_design(self.inputs, design)) for each in failures]

    def problem_near(self, design: Any) -> DesignProblem:
        def sampled(goal: RiskOf | Limit) -> SampledRisk:
            surrogate = self.tested(goal.output)[0].surrogate
            return SampledRisk.near(design, surrogate, goal.measure, self.inputs, self.key)

        if isinstance(self.minimize, RiskOf):
            cost = sampled(self.minimize)
        else:
            cost = _known_cost(self.minimize, design_names(self.inputs))
        risks = [sampled(limit) for limit in self.limits]
        for failures in self.avoidable:
            risks.append(SampledLogOdds.near(design, failures, Mean(), self.inputs, self.key))
        return DesignProblem(cost, risks, self.ceilings, *design_bounds(self.inputs))

    def bound(self, goal: RiskOf | Limit, design: Array) -> RiskEstimate:
        settings = (self.confidence, self.key, SAMPLES, design)
        [risk] = bound_risks(*self.tested(goal.output), self.inputs, [goal.measure], *settings)
        return jax.device_get(risk)


class _Attempt(NamedTuple):
    design: Array
    risks: list[RiskEstimate]
    excess: float  # of the worst bound over its limit, in that risk's scale


def optimize_tested(
    tested: Tested,
    inputs: Inputs,
    minimize: RiskOf | Cost,
    subject_to: Sequence[Limit],
    confidence: float,
    key: PRNGKeyArray | None,
    starts: int = 8,
    *,
    name: Namer,
    max_no_result: float,
) -> Optimum:
    """``optimize``, given each output's validated fit and runs."""
    limits, key, names = _as_limits(minimize, subject_to), as_key(key), design_names(inputs)
    if not names:
        raise JsurrError('No input is a design variable. Mark some as js.Design, or as "design".')
    most = as_number("max_no_result", max_no_result, lambda p: 0 < p <= 1, "above 0 and at most 1")
    goals = _Goals(tested, inputs, minimize, limits, as_confidence(confidence), key, most)
    low, high = design_bounds(inputs)
    levels = sobol_replicates(1, max(as_count("starts", starts, 1), 8), len(names), key)[0]
    spread = low[None] + np.asarray(levels) * (high - low)[None]
    problem = goals.problem_near((low + high) / 2)
    units = np.asarray(typical_changes(problem, spread))
    if not np.isfinite(units).all():
        raise JsurrError("The cost or a surrogate is not finite within the design's bounds.")

    rough = explore(problem, (low + high) / 2, spread[:starts], units)
    attempts = _settle(goals, rough, spread[:starts], units)
    design, risks, _ = min(reversed(attempts), key=lambda attempt: attempt.excess)
    if isinstance(minimize, RiskOf):
        found = name(goals.bound(minimize, design), minimize.output)
        cost, objective = found.estimate, found.heading
    else:
        cost, objective = problem.cost(design), None
    risks = [name(risk, limit.output) for risk, limit in zip(risks, limits, strict=True)]
    chosen = dict(zip(names, map(float, design), strict=True))
    reason = _reason(limits, risks)
    if (avoidable := max(goals.chances(goals.avoidable, design), default=0.0)) > most:
        reason = (
            f"No design was found that meets the limits and is likely to give a result: at the "
            f"nearest, {as_chance(avoidable)} of runs fail, against {as_chance(most)}. Widen the "
            "design variables' bounds, relax a limit, or allow more with --max-no-result."
        )
    no_result = max(goals.chances(goals.failures, design), default=0.0)
    return Optimum(chosen, float(cost), limits, risks, reason, objective, no_result)


def _settle(goals: _Goals, design: Array, starts: Any, units: np.ndarray) -> list[_Attempt]:
    """Bound the risks at a design, and search again under those margins, until both agree."""
    ceilings, span = goals.ceilings, np.ptp(design_bounds(goals.inputs), axis=0)
    attempts, caution, feasible = [], 1.0, True
    while True:
        risks = [goals.bound(limit, design) for limit in goals.limits]
        odds = [_log_odds(chance) for chance in goals.chances(goals.avoidable, design)]
        estimates = np.array([risk.measure.sign * risk.estimate for risk in risks] + odds)
        uppers = np.array([risk.measure.sign * risk.upper for risk in risks] + odds)
        excess = np.max((uppers - ceilings) / units[1:], initial=0.0)
        # With no bound here, the search goes on by the estimate: there may be one where it ends.
        aims = np.where(np.isinf(uppers), estimates, uppers)
        missed = bool(attempts) and np.any(aims > ceilings)
        caution *= 2 if missed else 1
        spare = caution * (SPARE_MARGIN * (aims - estimates) + SPARE_SCALE * units[1:])
        spare[len(risks) :] += caution * SPARE_LOG_ODDS
        attempts.append(_Attempt(design, risks, excess))
        if len(attempts) > 1:
            still = np.max(np.abs(design - attempts[-2].design) / span) < SETTLED
            tight = np.any(ceilings - aims <= TIGHT * spare)
            done = (still and not feasible) if missed else (still or tight)
            if done or len(attempts) == ROUNDS:
                return attempts

        problem = goals.problem_near(design)
        # The offsets make the small samples agree with the full bounds at this design.
        offsets = aims - [risk(design) for risk in problem.risks]
        problem = problem._replace(ceilings=ceilings - offsets - spare)
        design, feasible = search(problem, design[None], units)
        if not feasible:
            design, feasible = search(problem, explore(problem, design, starts, units)[None], units)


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
    if broken("estimate"):
        number, limit, risk = broken("estimate")[0]
        found = f"is estimated at {risk.estimate:.5g}, against {limit.bound:g}"
        if risk.reason:
            found = "is not met by the model, and has no bound"
        return (
            f"No design was found that meets the limits: at the nearest, limit {number} {found}. "
            "Widen the design variables' bounds, or relax a limit."
        )
    number, limit, risk = broken("upper")[0]
    if risk.reason:
        return f"Limit {number} has no bound at the best design. {risk.reason}"
    return (
        f"Limit {number} can be met by the estimate, but not by its bound: {risk.upper:.5g}, "
        f"against {limit.bound:g}. Add runs to narrow the margin."
    )
