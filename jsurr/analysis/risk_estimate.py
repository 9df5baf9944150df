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

PARTS = ("surrogate_error", "model_selection", "sampling_error")


class RiskEstimate(Readable):
    """Each figure has one entry for each output. The estimate and the three parts sum to ``upper``.

    ``upper`` bounds the risk on its bad side. So for the lower tail of an AVaR, a quantile or the
    mean it lies below the estimate, and the parts are negative.
    """

    estimate: Array
    upper: Array  # infinite where the runs support no bound; the parts are then NaN
    surrogate_error: Array  # from the held-out errors, and how they may grow beyond the runs
    model_selection: Array  # from how refits that choose and tune afresh disagree
    sampling_error: Array  # from sampling the surrogate; or from the rows, if they are the sample
    confidence: Array
    diagnostics: Diagnostics
    measure: Measure
    input_names: tuple[str, ...] | None = eqx.field(static=True)

    @classmethod
    def of(
        cls,
        measure: Measure,
        steps: Sequence[Scalar],
        confidence: Scalar,
        diagnostics: Diagnostics,
    ) -> "RiskEstimate":
        """From the signed estimate, and the bound after each part."""
        levels = jnp.stack(steps)
        diagnostics = diagnostics.failing(Failure.NOT_FINITE, ~jnp.isfinite(jnp.sum(levels)))
        levels = jnp.minimum(levels, 1.0) if isinstance(measure, Probability) else levels
        sign, ok = measure.unit_sign, diagnostics.ok
        error, selection, sampling = jnp.where(ok, sign * jnp.diff(levels), jnp.nan)
        upper = sign * jnp.where(ok, levels[-1], jnp.inf)
        figures = (sign * levels[0], upper, error, selection, sampling)
        return cls(*figures, confidence, diagnostics, measure, None)

    def under(self, inputs: Inputs) -> "RiskEstimate":
        return dataclasses.replace(self, input_names=inputs.names)

    @property
    def from_rows(self) -> bool:
        """No distribution was given, so the rows count as a random sample."""
        return self.input_names is None

    @property
    def scope(self) -> str:
        if self.from_rows:
            return (
                "No input distribution was given, so the rows count as a random sample of real "
                "conditions. If they were chosen otherwise, these figures are not the real risk."
            )
        return "The figures are for the real system, under the given distribution of its inputs."

    @property
    def reason(self) -> str | list[str | None] | None:
        """Why there is no bound and what would help, or None. A list for several outputs."""
        reasons = [self._reason(output) for output in np.ndindex(self.upper.shape)]
        return reasons if self.upper.ndim else reasons[0]

    def _reason(self, output: tuple[int, ...]) -> str | None:
        reason = self.diagnostics.reason(output, self.input_names or ())
        if reason and np.asarray(self.diagnostics.failure)[output] < Failure.CONSTANT_OUTPUT:
            return f"The model could not be tested on held-out runs: {reason}."
        return reason and f"{reason[0].upper()}{reason[1:]}."

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.upper.shape

    def describe(self) -> str:
        return f"{self.sentence()}\n{self.scope}"

    def sentence(self) -> str:
        """One output's figures."""
        start = f"{self.measure.label}: estimate {self.estimate:.5g}"
        if reason := self.reason:
            return f"{start}, with no bound. {reason}"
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
        """One output's figures, with None for those that are not finite."""
        names = ("estimate", "upper", "confidence", *PARTS)
        figures = {name: float(getattr(self, name)) for name in names}
        return {
            **{name: value if math.isfinite(value) else None for name, value in figures.items()},
            "reason": self.reason,
            "tail": self.measure.tail,
            "sample": "rows" if self.from_rows else "inputs",
        }
