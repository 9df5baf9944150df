"""The quantile, and the average beyond it."""

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtr
from jaxtyping import Array, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_level
from jsurr.numerics.roots import increasing_root
from jsurr.risk.measure import RiskMeasure
from jsurr.risk.quadrangles import QuadrangleMeasure
from jsurr.risk.smoothing import Smoothable

# At level 0 every fit below the data ties. This picks the limit of the levels above it.
LEAST_LEVEL = 1e-6


def upper_tail(values: Array, weights: Array, tail: float | Array) -> tuple[Array, Array]:
    """The rows from the largest value down, and their shares of the top ``tail`` of probability."""
    order = jnp.argsort(values, descending=True)
    weights = weights[order]
    # The outcome that straddles the quantile counts only for its share above it.
    shares = jnp.clip(tail - (jnp.cumsum(weights) - weights), 0.0, weights)
    return order, shares / jnp.sum(shares)


def tail_mean(values: Array, weights: Array, tail: float | Array) -> Scalar:
    order, shares = upper_tail(values, weights, tail)
    return values[order] @ shares


def quantile(values: Array, weights: Array, level: float | Array) -> Scalar:
    """The least value whose cumulative probability reaches the level."""
    order = jnp.argsort(jnp.where(weights > 0, values, jnp.inf))
    # Eight tenths summed in floating point fall short of 0.8.
    short = jnp.cumsum(weights[order]) < level * (1 - 16 * EPSILON)
    return values[order[jnp.minimum(jnp.sum(short), jnp.sum(weights > 0) - 1)]]


class AtLevel(RiskMeasure):
    """A measure whose conservative fit is a quantile regression."""

    level: float

    @property
    def price(self) -> Scalar:
        """Of an error that exceeds the fit, where lifting the fit costs 1."""
        return 1 / (1 - jnp.maximum(self.level, LEAST_LEVEL))

    def tail_share(self, values: Array, weights: Array) -> Scalar:
        return 1 - jnp.asarray(self.level)

    def loss(self, errors: Array, weights: Array, width: Scalar) -> Scalar:
        return weights @ (self.price * width * jax.nn.softplus(errors / width) - errors)

    @property
    def label(self) -> str:
        return self._labelled(self.level)


class AVaR(AtLevel, QuadrangleMeasure):
    """Average value at risk: the mean of the worst ``1 - level`` of the outcomes.

    Examples:
        >>> float(AVaR(0.5)([1.0, 2.0, 3.0, 4.0])), float(AVaR(0.5, tail="lower")([1, 2, 3, 4]))
        (3.5, 1.5)
    """

    def __init__(self, level: float | Array, *, tail: str = "upper") -> None:
        self.level, self.tail = as_level("level", level), tail

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        return tail_mean(values, weights, 1 - self.level)

    def evaluate_error(self, values: Array, weights: Array) -> Scalar:
        return weights @ (jnp.maximum(values, 0.0) / (1 - self.level) - values)

    def evaluate_statistic(self, values: Array, weights: Array) -> Scalar:
        return quantile(values, weights, self.level)


class Quantile(AtLevel, Smoothable):
    """The value that the worst ``1 - level`` of the outcomes lie beyond.

    Examples:
        >>> float(Quantile(0.8)(range(1, 11)))
        8.0
    """

    def __init__(self, level: float | Array, *, tail: str = "upper") -> None:
        self.level, self.tail = as_level("level", level), tail

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        return quantile(values, weights, self.level)

    def evaluate_smoothed(self, values: Array, weights: Array, width: Scalar) -> Scalar:
        def excess(score: Scalar, data: tuple[Array, ...]) -> Scalar:
            scores, weights, level = data
            return weights @ ndtr(score - scores) - level

        centre = jax.lax.stop_gradient(self.evaluate(values, weights))
        data = ((values - centre) / width, weights, jnp.asarray(self.level))
        # Smoothing moves a quantile by a few widths at most.
        return self.sign * (centre + width * increasing_root(excess, data, -6.0, 6.0))
