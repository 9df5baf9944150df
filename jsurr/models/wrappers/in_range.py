"""``InRange``: any model, held within the values that its output can take."""

import math
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_number, is_traced
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import HeldOut, Model
from jsurr.core.wrapper import OutputWrapper
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError

# It stands for no limit, since a surrogate's leaves are finite.
UNLIMITED = 1e300


class Clipped(OutputWrapper):
    """``base``, or its exponential, held from ``low`` to ``high``."""

    low: Scalar
    high: Scalar
    is_log: Scalar  # 1 if the base predicts the logarithm, and else 0

    def from_base(self, values: Array) -> Array:
        is_log = self.is_log > 0
        values = jnp.where(is_log, jnp.exp(jnp.where(is_log, values, 0.0)), values)
        # Written so that exported code leaves out a limit that does not exist.
        values = jnp.where(self.low > -UNLIMITED, jnp.maximum(values, self.low), values)
        return jnp.where(self.high < UNLIMITED, jnp.minimum(values, self.high), values)

    @property
    def trainable(self) -> None:
        """Beyond a limit there is no gradient to retrain by."""


def as_range(low: Any, high: Any) -> tuple[Any, Any]:
    """None for an end that is missing or infinite."""
    low, high = (
        None
        if end is None or (not is_traced(end) and end == sign * math.inf)
        else as_number(name, end)
        for name, end, sign in (("low", low, -1), ("high", high, 1))
    )
    if low is not None and high is not None and not is_traced(low, high) and low >= high:
        raise JsurrError(f"low must be below high, not {low:g} and {high:g}.")
    return low, high


def limits(low: Any, high: Any) -> tuple[Scalar, Scalar]:
    ends = (-UNLIMITED if low is None else low, UNLIMITED if high is None else high)
    return jnp.asarray(ends[0], float), jnp.asarray(ends[1], float)


class InRange(ModelOfRuns[Clipped]):
    """``model``, with its predictions, intervals and paths held from ``low`` to ``high``.

    Examples:
        >>> import jsurr as js
        >>> float(js.fit(InRange(js.ResponseSurface(1), low=0), [1, 2, 3], [1, 2, 3])(-5))
        0.0
    """

    model: Model
    low: float | None
    high: float | None

    def __init__(self, model: Model, low: float | None = None, high: float | None = None) -> None:
        self.model, (self.low, self.high) = as_model(model), as_range(low, high)

    def fit_runs(self, runs: Runs) -> Clipped:
        base, ends = fit_output(self.model, runs), limits(self.low, self.high)
        return Clipped(check_range(base.diagnostics, runs, *ends), base, *ends, jnp.zeros(()))

    def leave_one_out(self, x: Array, y: Array, weights: Array) -> HeldOut | None:
        if (found := self.model.leave_one_out(x, y, weights)) is None:
            return None
        ends = limits(self.low, self.high)
        diagnostics = check_range(found.diagnostics, Runs(x, y, weights), *ends)
        return HeldOut(y - jnp.clip(y - found.errors, *ends), diagnostics)

    def workspace(self, runs: int, dimension: int) -> int:
        return self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return self.model.label


def check_range(found: Diagnostics, runs: Runs, low: Scalar, high: Scalar) -> Diagnostics:
    outside = runs.present & ((runs.y < low) | (runs.y > high))
    return found.failing(Failure.OUT_OF_RANGE, jnp.any(outside), worst_row=jnp.argmax(outside))
