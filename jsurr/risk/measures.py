"""Risk measures of a weighted sample."""

import abc
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_floats, as_number, as_weights, is_traced, reject_entries
from jsurr.risk.criterion import Criterion


def upper_tail(values: Array, weights: Array, tail: float) -> tuple[Array, Array]:
    """The rows from the largest value down, and their shares of the top ``tail`` of probability."""
    order = jnp.argsort(values, descending=True)
    weights = weights[order]
    # The outcome that straddles the quantile counts only for its share above it.
    shares = jnp.clip(tail - (jnp.cumsum(weights) - weights), 0.0, weights)
    return order, shares / jnp.sum(shares)


class RiskMeasure(Criterion):
    """One number for a sample. Adding a constant to every value adds it to the number."""

    @abc.abstractmethod
    def evaluate(self, values: Float[Array, " n"], weights: Float[Array, " n"]) -> Scalar:
        """The measure of finite values whose weights sum to 1."""

    def __call__(self, values: Any, weights: Any = None) -> Array:
        """The measure of values of shape (n,), or of each column of shape (n, q)."""
        values = as_floats("values", values)
        if values.ndim not in (1, 2) or len(values) == 0:
            raise JsurrError(f"values has shape {values.shape}. Give (n,) or (n, q), with n > 0.")
        weights = as_weights(weights, len(values))
        if not is_traced(values, weights):
            bad = (~np.isfinite(values).T & (weights > 0)).T
            reject_entries("values", values, bad, "Remove that row, or give it the weight 0.")
        return self._evaluate_columns(values, weights)

    @jax.jit
    def _evaluate_columns(self, values: Array, weights: Array) -> Array:
        def evaluate(column: Array) -> Scalar:
            return self.evaluate(jnp.where(weights > 0, column, 0.0), weights / jnp.sum(weights))

        return evaluate(values) if values.ndim == 1 else jax.vmap(evaluate, 1)(values)

    def margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        centre = weights @ y
        return self.evaluate(predictions - centre, weights) - self.evaluate(y - centre, weights)


class AVaR(RiskMeasure):
    """Average value at risk: the mean of the worst ``1 - level`` of the outcomes.

    >>> float(AVaR(0.5)([1.0, 2.0, 3.0, 4.0]))
    3.5
    """

    level: float

    def __init__(self, level: float) -> None:
        self.level = as_number("level", level, lambda p: 0 <= p < 1, "at least 0 and below 1")

    def evaluate(self, values: Float[Array, " n"], weights: Float[Array, " n"]) -> Scalar:
        order, shares = upper_tail(values, weights, 1 - self.level)
        return values[order] @ shares

    @property
    def label(self) -> str:
        return "AVaR" if is_traced(self.level) else f"AVaR {self.level:g}"
