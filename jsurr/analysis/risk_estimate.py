"""A risk figure, its bound and what makes up the difference."""

import dataclasses
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Scalar

from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.inputs.joint import Inputs
from jsurr.numerics.checks import is_traced
from jsurr.risk.measure import Measure
from jsurr.risk.probabilities import Probability

PARTS = ("surrogate_error", "model_selection", "sampling_error")


class RiskEstimate(eqx.Module):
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
                "conditions. If they are a grid or a sweep, these figures are not the real risk."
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

    def __str__(self) -> str:
        if is_traced(self) or self.upper.ndim > 1:
            return repr(self)
        return "\n".join([*map(self.describe, np.ndindex(self.upper.shape)), self.scope])

    def describe(self, output: tuple[int, ...] = ()) -> str:
        """One output's figures, in a sentence or two."""
        own = jax.tree.map(lambda leaf: np.asarray(leaf)[output], self)
        start = f"{own.measure.label}: estimate {own.estimate:.5g}"
        if reason := own.reason:
            return f"{start}, with no bound. {reason}"
        side = "at most" if own.measure.unit_sign > 0 else "at least"
        bound = f"{start}, and {side} {own.upper:.5g} with {100 * own.confidence:g}% confidence"
        if own.from_rows:
            return f"{bound}."
        parts = ", ".join(f"{name.replace('_', ' ')} {getattr(own, name):+.2g}" for name in PARTS)
        return f"{bound} ({parts})."
