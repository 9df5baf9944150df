"""A risk figure, its bound and what makes up the difference."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Scalar

from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.display import Readable
from jsurr.inputs.joint import Inputs
from jsurr.risk.measure import Measure
from jsurr.risk.probabilities import Probability
from jsurr.risk.wording import as_chance, as_heading, other_side

PARTS = ("surrogate_error", "model_selection", "sampling_error")
_MORE_RUNS_HELP = (Failure.HEAVY_TAIL, Failure.TAIL_NOT_REACHED, Failure.TOO_FEW_DRAWS)


class RiskEstimate(Readable):
    """Each figure has one entry for each output. The estimate and the three parts sum to ``upper``.

    ``upper`` bounds the risk on its bad side. So for the lower tail of an AVaR, a quantile or the
    mean it lies below the estimate, and the parts are negative.
    """

    estimate: Array  # with the noise; where there is no bound, the runs do not support it either
    upper: Array  # infinite where the runs support no bound; the parts are then NaN
    surrogate_error: Array  # from the held-out errors, and how they may grow beyond the runs
    model_selection: Array  # from how refits that choose and tune afresh disagree
    sampling_error: Array  # from sampling the surrogate; or from the rows, if they are the sample
    no_result: Array  # the share of cases whose run fails; the other figures are for the rest
    confidence: Array
    diagnostics: Diagnostics
    measure: Measure
    input_names: tuple[str, ...] | None = eqx.field(static=True)
    # For the words alone. Only a project knows the output's name and unit.
    model: str | None = eqx.field(static=True, default=None)
    output_name: str | None = eqx.field(static=True, default=None)
    unit: str = eqx.field(static=True, default="")

    @classmethod
    def of(
        cls,
        measure: Measure,
        steps: Sequence[Scalar],
        confidence: Scalar,
        diagnostics: Diagnostics,
        no_result: Scalar,
    ) -> "RiskEstimate":
        """From the signed estimate, and the bound after each part."""
        levels = jnp.stack(steps)
        diagnostics = diagnostics.failing(Failure.NOT_FINITE, ~jnp.isfinite(jnp.sum(levels)))
        levels = jnp.minimum(levels, 1.0) if isinstance(measure, Probability) else levels
        sign, ok = measure.unit_sign, diagnostics.ok
        error, selection, sampling = jnp.where(ok, sign * jnp.diff(levels), jnp.nan)
        upper = sign * jnp.where(ok, levels[-1], jnp.inf)
        figures = (sign * levels[0], upper, error, selection, sampling, no_result)
        return cls(*figures, confidence, diagnostics, measure, None)

    def under(self, inputs: Inputs) -> "RiskEstimate":
        return dataclasses.replace(self, input_names=inputs.names)

    def by(self, model: str, output_name: str | None = None, unit: str = "") -> "RiskEstimate":
        return dataclasses.replace(self, model=model, output_name=output_name, unit=unit)

    @property
    def from_rows(self) -> bool:
        """No distribution was given, so the rows count as a random sample."""
        return self.input_names is None

    @property
    def scope(self) -> str:
        """What the figures are for."""
        if not np.asarray(self.diagnostics.ok).any():
            return "Where the runs support no bound, they support no estimate either."
        if self.from_rows:
            return (
                "No input distribution was given, so the rows count as a random sample of real "
                "conditions. If they were chosen otherwise, these figures are not the real risk."
            )
        return "Each bound is for the real system, under the given distribution of its inputs."

    @property
    def other_side(self) -> str:
        return other_side(self.measure.tail, in_a_project=self.output_name is not None)

    @property
    def reason(self) -> str | list[str | None] | None:
        """Why there is no bound and what would help, or None. A list for several outputs."""
        reasons = [self._reason(output) for output in np.ndindex(self.upper.shape)]
        return reasons if self.upper.ndim else reasons[0]

    def _reason(self, output: tuple[int, ...]) -> str | None:
        reason = self.diagnostics.reason(output, self.input_names or ())
        if reason is None:
            return None
        failure = Failure(int(np.asarray(self.diagnostics.failure)[output]))
        if failure < Failure.CONSTANT_OUTPUT:
            return f"The model could not be tested on held-out runs: {reason}."
        return " ".join([f"{reason[0].upper()}{reason[1:]}.", *self._further_advice(failure)])

    def _further_advice(self, failure: Failure) -> list[str]:
        """The remedies that depend on what was given, less those that were taken already."""
        if self.from_rows:
            if failure not in _MORE_RUNS_HELP:
                return []
            return ["More runs help if they too are random, or if you give the distributions."]
        advice = []
        if failure == Failure.TAIL_NOT_REACHED:
            advice.append("If the output can go that far, suggest finds the runs that do.")
        if failure in (Failure.POOR_MODEL, Failure.HEAVY_TAIL) and self.model not in (None, "Auto"):
            advice.append("The model Auto may follow the output better.")
        if failure == Failure.POOR_MODEL:
            advice.append(
                "If the runs are a random sample, leave out the distributions to bound from them "
                "alone."
            )
        return advice

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.upper.shape

    def describe(self) -> str:
        return f"{self.sentence()}\n{self.scope}\n{self.other_side}"

    @property
    def heading(self) -> str:
        """The measure in words, with the side that it counts."""
        return as_heading(self.measure, self.output_name or "the output", self.unit)

    def sentence(self) -> str:
        """One output's figures, if the runs support them."""
        return self._figures() + self.of_failed_runs

    @property
    def of_failed_runs(self) -> str:
        """A sentence to append, or nothing if no run failed."""
        if not self.no_result > 0:
            return ""
        text = f" A run gives no result in {as_chance(float(self.no_result))} of cases"
        return f"{text}." if self.reason else f"{text}, and these figures are for the rest."

    def _figures(self) -> str:
        if reason := self.reason:
            return f"{self.heading}: no estimate and no bound. {reason}"
        start = f"{self.heading}: estimate {self.estimate:.5g}"
        bound = f"{start}, and {self.side} {self.upper:.5g} with {self.percent} confidence"
        if self.from_rows:
            return f"{bound}."
        parts = ", ".join(f"{name.replace('_', ' ')} {getattr(self, name):+.2g}" for name in PARTS)
        return f"{bound} ({parts})."

    @property
    def side(self) -> str:
        return "at most" if self.measure.unit_sign > 0 else "at least"

    @property
    def percent(self) -> str:
        return f"{100 * float(self.confidence):g}%"

    def as_dict(self) -> dict[str, Any]:
        """One output's figures, with None for those that the runs do not support."""
        names = ("estimate", "upper", "confidence", *PARTS, "no_result")
        figures = {name: float(getattr(self, name)) for name in names}
        if self.reason:
            figures |= {"estimate": math.nan, "unsupported_estimate": figures["estimate"]}
        return {
            "meaning": self.heading,
            **{name: value if math.isfinite(value) else None for name, value in figures.items()},
            "reason": self.reason,
            "tail": self.measure.tail,
            "sample": "rows" if self.from_rows else "inputs",
        }


def common_scope(risks: Sequence[RiskEstimate]) -> str:
    """That of the first with a bound, if any has one. Each is for one output."""
    return min(risks, key=lambda risk: risk.reason is not None).scope
