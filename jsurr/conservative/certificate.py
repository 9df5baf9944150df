"""The exact, unsmoothed check that a surrogate is conservative on given runs."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_instance
from jsurr.core.display import Readable
from jsurr.core.fitting import valid_data
from jsurr.data.arguments import as_runs
from jsurr.data.runs import fill_absent, present_rows
from jsurr.errors import JsurrError
from jsurr.risk.criterion import Criterion
from jsurr.runtime.compiling import compiled


class Certificate(Readable):
    """It speaks of the runs that were checked, and of no other point."""

    # For each output, how far all predictions could drop together. NaN if the fit failed.
    margin: Array

    @property
    def holds(self) -> Array:
        return self.margin >= 0

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.margin.shape

    def describe(self) -> str:
        verdict = "holds" if self.holds else "DOES NOT HOLD"
        return f"Certificate: {verdict} on the runs that were checked (margin {self.margin:.2g})"


def as_criterion(criterion: Any) -> Criterion:
    return as_instance("criterion", criterion, Criterion, "js.FSD() or js.AVaR(0.9)")


def certify(
    surrogate: Callable[[Any], Any], x: Any, y: Any, criterion: Criterion, weights: Any = None
) -> Certificate:
    """Check, with no tolerance, that the predictions at ``x`` do not under-estimate ``y``."""
    x, y, weights, *_ = as_runs(x, y, weights, surrogate)
    predictions = surrogate(_points(x, weights))
    if predictions.shape != y.shape:
        raise JsurrError(f"y has shape {y.shape}, but the predictions have {predictions.shape}.")
    return Certificate(_margins(as_criterion(criterion), predictions, x, y, weights))


@compiled(light=True)
def _points(x: Array, weights: Array) -> Array:
    """Absent rows may hold NaN, which a surrogate would refuse."""
    return fill_absent(x, jnp.zeros_like(weights), weights)[0]


@compiled(light=True)
def _margins(criterion: Criterion, predictions: Array, x: Array, y: Array, weights: Array) -> Array:
    def margin(predictions: Array, y: Array) -> Scalar:
        column, values, shares = fill_absent(predictions[:, None], y, weights)
        sound = valid_data(x, y, weights) & jnp.all(jnp.isfinite(column))
        sound &= jnp.any(present_rows(y, weights))
        return jnp.where(sound, criterion.margin(column[:, 0], values, shares), jnp.nan)

    return margin(predictions, y) if y.ndim == 1 else jax.vmap(margin, 1)(predictions, y)
