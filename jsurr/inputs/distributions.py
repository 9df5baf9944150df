"""Distributions of one input, each defined by its map to and from a standard normal score."""

import abc
import math

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaln, log_ndtr, ndtr, ndtri
from jaxtyping import Array, ArrayLike

from jsurr.checks.values import as_number, as_positive, is_traced
from jsurr.errors import JsurrError
from jsurr.numerics.roots import increasing_root

# Every quadrature integrates the products of polynomials up to this degree to rounding.
MAX_DEGREE = 24
GAUSS_NODES = 32
# A difference of two probabilities that is below this share of them has too few digits to use.
LEAST_DIFFERENCE = 1e-9
_SCORES = np.linspace(-16.0, 16.0, 321)


class Distribution(eqx.Module):
    """A subclass gives the two maps below, and has a ``mean`` and a ``std``."""

    @abc.abstractmethod
    def from_normal(self, scores: ArrayLike) -> Array:
        """The values that have the same cumulative probability as these normal scores."""

    @abc.abstractmethod
    def cdf(self, values: ArrayLike) -> Array:
        """The probability of not exceeding each value."""

    def survival(self, values: ArrayLike) -> Array:
        """The probability of exceeding each value. A family with a tail keeps its digits there."""
        rest = 1 - self.cdf(values)
        return jnp.where(rest < LEAST_DIFFERENCE, 0.0, rest)

    def ranks(self, values: Array) -> Array:
        """Where each value lies in the distribution, from 0 to 1. ``quantile`` inverts it."""
        return self.cdf(values)

    def quantile(self, probabilities: ArrayLike) -> Array:
        return self.from_normal(ndtri(probabilities))

    def quadrature(self) -> tuple[Array, Array]:
        """Nodes and probabilities that reproduce the moments: the trapezoid rule on the scores."""
        densities = np.exp(-(_SCORES**2) / 2)
        return self.from_normal(_SCORES), jnp.asarray(densities / densities.sum())


def as_interval(kind: str, low: float, high: float) -> tuple[float, float]:
    low, high = as_number("low", low), as_number("high", high)
    if not is_traced(low, high) and low >= high:
        raise JsurrError(f"{kind} needs low < high, not low={low:g} and high={high:g}.")
    return low, high


def unit_legendre_rule() -> tuple[np.ndarray, np.ndarray]:
    nodes, weights = np.polynomial.legendre.leggauss(GAUSS_NODES)
    return (nodes + 1) / 2, weights / 2


def _log_cdf(scores: ArrayLike) -> Array:
    """``log_ndtr`` loses the relative digits of a value near 0."""
    upper = jnp.log1p(-ndtr(-jnp.abs(scores)))
    return jnp.where(jnp.asarray(scores) > 1, upper, log_ndtr(scores))


class Uniform(Distribution):
    """Equally likely anywhere from ``low`` to ``high``."""

    low: float
    high: float

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = as_interval("Uniform", low, high)

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    @property
    def std(self) -> float:
        return (self.high - self.low) / math.sqrt(12)

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.quantile(ndtr(scores))

    def cdf(self, values: ArrayLike) -> Array:
        return jnp.clip((jnp.asarray(values) - self.low) / (self.high - self.low), 0.0, 1.0)

    def quantile(self, probabilities: ArrayLike) -> Array:
        return self.low + (self.high - self.low) * jnp.asarray(probabilities)

    def quadrature(self) -> tuple[Array, Array]:
        nodes, weights = unit_legendre_rule()
        return self.quantile(nodes), jnp.asarray(weights)


class ByMoments(Distribution):
    mean: float
    std: float

    def __init__(self, mean: float, std: float) -> None:
        self.mean, self.std = as_number("mean", mean), as_positive("std", std)


class Normal(ByMoments):
    """The normal distribution."""

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.mean + self.std * jnp.asarray(scores)

    def cdf(self, values: ArrayLike) -> Array:
        return ndtr((jnp.asarray(values) - self.mean) / self.std)

    def survival(self, values: ArrayLike) -> Array:
        return ndtr((self.mean - jnp.asarray(values)) / self.std)


class LogNormal(ByMoments):
    """The lognormal distribution. ``mean`` and ``std`` are the variable's, not its logarithm's."""

    def __check_init__(self) -> None:
        as_positive("A lognormal's mean", self.mean)

    @classmethod
    def from_log(cls, mean: float, std: float) -> "LogNormal":
        """From the mean and standard deviation of the logarithm."""
        own_mean = math.exp(mean + std**2 / 2)
        return cls(own_mean, own_mean * math.sqrt(math.expm1(std**2)))

    @property
    def log_std(self) -> Array:
        return jnp.sqrt(jnp.log1p((self.std / self.mean) ** 2))

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.mean * jnp.exp(self.log_std * (scores - self.log_std / 2))

    def cdf(self, values: ArrayLike) -> Array:
        return ndtr(self._scores(values))

    def survival(self, values: ArrayLike) -> Array:
        return ndtr(-self._scores(values))

    def _scores(self, values: ArrayLike) -> Array:
        logs = jnp.log(jnp.maximum(values, 0.0) / self.mean)
        return logs / self.log_std + self.log_std / 2


class Gumbel(ByMoments):
    """The Gumbel distribution of maxima, such as the largest load in a year."""

    @property
    def scale(self) -> float:
        return self.std * math.sqrt(6) / math.pi

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.mean - self.scale * (jnp.log(-_log_cdf(scores)) + np.euler_gamma)

    def cdf(self, values: ArrayLike) -> Array:
        return jnp.exp(self._log_levels(values))

    def survival(self, values: ArrayLike) -> Array:
        return -jnp.expm1(self._log_levels(values))

    def _log_levels(self, values: ArrayLike) -> Array:
        reduced = (jnp.asarray(values) - self.mean) / self.scale + np.euler_gamma
        return -jnp.exp(-reduced)


class Weibull(ByMoments):
    """The two-parameter Weibull distribution, such as a strength or a wind speed."""

    def __check_init__(self) -> None:
        as_positive("A Weibull's mean", self.mean)

    @property
    def shape(self) -> Array:
        def log_second_moment(log_power: Array, target: Array) -> Array:
            power = jnp.exp(log_power)
            return gammaln(1 + 2 * power) - 2 * gammaln(1 + power) - target

        target = jnp.log1p((self.std / self.mean) ** 2)
        return jnp.exp(-increasing_root(log_second_moment, target, -20.0, 5.0))

    @property
    def scale(self) -> Array:
        return self.mean * jnp.exp(-gammaln(1 + 1 / self.shape))

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.scale * (-_log_cdf(-jnp.asarray(scores))) ** (1 / self.shape)

    def cdf(self, values: ArrayLike) -> Array:
        return -jnp.expm1(-self._cumulative_hazard(values))

    def survival(self, values: ArrayLike) -> Array:
        return jnp.exp(-self._cumulative_hazard(values))

    def _cumulative_hazard(self, values: ArrayLike) -> Array:
        return (jnp.maximum(values, 0.0) / self.scale) ** self.shape
