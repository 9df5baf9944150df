"""The base classes of the measures of a weighted sample."""

import abc
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import as_instance
from jsurr.risk.criterion import Criterion
from jsurr.risk.weighted import as_weighted_sample, without_absent_rows
from jsurr.runtime.compiling import compiled

Quantity = Callable[..., Scalar]


class Measure(Criterion):
    """One number for a sample."""

    @abc.abstractmethod
    def evaluate(self, values: Float[Array, " n"], weights: Float[Array, " n"]) -> Scalar:
        """The measure of the upper tail of finite values whose weights sum to 1."""

    def evaluate_shifted(self, values: Array, weights: Array, shift: Scalar | float) -> Scalar:
        return self.evaluate(values + shift, weights)

    @property
    def unit_sign(self) -> float:
        """What turns the result of ``evaluate`` into the one that users see."""
        return 1.0

    def __call__(self, values: Any, weights: Any = None) -> Array:
        """The measure of values of shape (n,), or of each column of shape (n, q)."""
        return self.unit_sign * self.on_sample(type(self).evaluate, values, weights)

    def tail_share(self, values: Float[Array, " n"], weights: Float[Array, " n"]) -> Scalar:
        """The probability of the worst outcomes, where only those decide the measure."""
        return jnp.ones(())

    def on_sample(self, quantity: Quantity, values: Any, weights: Any, *more: Any) -> Array:
        """``quantity(self, sign * values, weights, *more)``, with checks, for each column."""
        values, weights = as_weighted_sample("values", values, weights)
        return _on_columns(quantity, self, values, weights, *more)


def as_measure(measure: Any) -> Measure:
    return as_instance("measure", measure, Measure, "js.AVaR(0.9)")


@compiled(0)
def _on_columns(
    quantity: Quantity, measure: Measure, values: Array, weights: Array, *more: Any
) -> Array:
    def on_column(column: Array) -> Scalar:
        column = measure.sign * without_absent_rows(column, weights)
        result = quantity(measure, column, weights / jnp.sum(weights), *more)
        # Sorting and comparing would hide a NaN that tracing let through.
        return jnp.where(jnp.all(jnp.isfinite(column)), result, jnp.nan)

    return on_column(values) if values.ndim == 1 else jax.vmap(on_column, 1)(values)


class RiskMeasure(Measure):
    """A measure in the values' units. Adding a constant to every value adds it to the measure."""

    def evaluate_shifted(self, values: Array, weights: Array, shift: Scalar | float) -> Scalar:
        return self.evaluate(values, weights) + shift

    @property
    def unit_sign(self) -> float:
        return self.sign

    def upper_margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        centre = weights @ y
        return self.evaluate(predictions - centre, weights) - self.evaluate(y - centre, weights)

    def least_shift(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        """The risk of the errors, which is enough for a subadditive measure; else the repair."""
        repair = -self.upper_margin(predictions, y, weights)
        return jnp.maximum(repair, self.evaluate(y - predictions, weights))

    def loss(self, errors: Array, weights: Array, width: Scalar) -> Scalar:
        """What the first step of a conservative fit minimises, with kinks smoothed over a width."""
        return weights @ errors**2
