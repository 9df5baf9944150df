"""Probabilities of passing a threshold."""

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtr
from jaxtyping import Array, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_number
from jsurr.risk.measure import Measure
from jsurr.risk.smoothing import Smoothable
from jsurr.risk.tails import AVaR, Quantile, quantile


class Probability(Measure):
    """A measure from 0 to 1, which has no units and no sign."""

    threshold: float

    def __init__(self, threshold: float, *, tail: str = "upper") -> None:
        self.threshold, self.tail = as_number("threshold", threshold), tail

    def tail_share(self, values: Array, weights: Array) -> Scalar:
        return self.evaluate(values, weights)

    @property
    def limit(self) -> float:
        """The threshold, for values multiplied by ``sign``."""
        return self.sign * self.threshold

    @property
    def label(self) -> str:
        return self._labelled(self.threshold)


def _half_a_row(weights: Array) -> Scalar:
    return jnp.maximum(jnp.min(jnp.where(weights > 0, weights, 1.0)) / 2, 64 * EPSILON)


class FailureProbability(Probability, Smoothable):
    """The probability of exceeding the threshold; for the lower tail, of falling short of it.

    Examples:
        >>> float(FailureProbability(3)([1, 2, 3, 4]))
        0.25
    """

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        return weights @ jnp.where(values > self.limit, 1.0, 0.0)

    def evaluate_smoothed(self, values: Array, weights: Array, width: Scalar) -> Scalar:
        return weights @ ndtr((values - self.limit) / width)

    def upper_margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        probability = self.evaluate(y, weights)
        # The last prediction that has to fail, and must therefore be strictly above the limit.
        last = -quantile(-predictions, weights, probability)
        gap = jnp.where(last == self.limit, -EPSILON * jnp.abs(last) - 1e-300, last - self.limit)
        return jnp.where(probability > 0, gap, jnp.inf)

    def training_goal(self, y: Array, weights: Array) -> Quantile:
        """The quantile at the least failing run, or at the largest if none fails."""
        half = jax.lax.stop_gradient(_half_a_row(weights))
        return Quantile(jnp.minimum(1 - self.evaluate(y, weights) + half, 1 - half))


class BufferedFailureProbability(Probability):
    """The probability of the tail whose mean is the threshold. It is at least the plain one.

    Examples:
        >>> float(BufferedFailureProbability(3.5)([1, 2, 3, 4]))
        0.5
    """

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        """The least of ``E max(Y - t, 0) / (limit - t)`` over the values ``t`` below the limit."""
        order = jnp.argsort(values, descending=True)
        gaps, weights = self.limit - values[order], weights[order]
        excess = gaps * jnp.cumsum(weights) - jnp.cumsum(weights * gaps)
        ratios = jnp.where(gaps > 0, excess / jnp.where(gaps > 0, gaps, 1.0), 1.0)
        return jnp.clip(ratios[jnp.argmin(ratios)], 0.0, 1.0)

    def upper_margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        goal = self.training_goal(y, weights)
        # Where even the mean is past the limit, the predictions' mean need only reach the limit.
        margin = goal.upper_margin(predictions, y, weights) + jnp.maximum(
            weights @ y - self.limit, 0
        )
        return jnp.where(jnp.any((weights > 0) & (y >= self.limit)), margin, jnp.inf)

    def training_goal(self, y: Array, weights: Array) -> AVaR:
        return AVaR(1 - jnp.maximum(self.evaluate(y, weights), _half_a_row(weights)))
