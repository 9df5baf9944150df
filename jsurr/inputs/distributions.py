"""Distributions of one input, each defined by its map to and from a standard normal score."""

import abc
import math

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr, ndtr, ndtri
from jaxtyping import Array, ArrayLike

from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_number, as_positive, is_traced

# Gauss rules of this size integrate the products of polynomials up to degree 47 exactly.
QUADRATURE_NODES = 48


class Distribution(eqx.Module):
    """A subclass gives the two maps below, and has a ``mean`` and a ``std``."""

    @abc.abstractmethod
    def from_normal(self, scores: ArrayLike) -> Array:
        """The values that have the same cumulative probability as these normal scores."""

    @abc.abstractmethod
    def cdf(self, values: ArrayLike) -> Array:
        """The probability of not exceeding each value."""

    def quantile(self, probabilities: ArrayLike) -> Array:
        return self.from_normal(ndtri(probabilities))

    def quadrature(self) -> tuple[Array, np.ndarray]:
        """Nodes and probabilities that reproduce the distribution's moments."""
        scores, weights = np.polynomial.hermite_e.hermegauss(QUADRATURE_NODES)
        return self.from_normal(scores), weights / weights.sum()


class Uniform(Distribution):
    """Equally likely anywhere from ``low`` to ``high``."""

    low: float
    high: float

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = as_number("low", low), as_number("high", high)
        if not is_traced(self.low, self.high) and self.low >= self.high:
            raise JsurrError(f"Uniform needs low < high, not low={low} and high={high}.")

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

    def quadrature(self) -> tuple[Array, np.ndarray]:
        nodes, weights = np.polynomial.legendre.leggauss(QUADRATURE_NODES)
        return self.quantile((nodes + 1) / 2), weights / 2


class _ByMoments(Distribution):
    mean: float
    std: float

    def __init__(self, mean: float, std: float) -> None:
        self.mean, self.std = as_number("mean", mean), as_positive("std", std)


class Normal(_ByMoments):
    """The normal distribution."""

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.mean + self.std * jnp.asarray(scores)

    def cdf(self, values: ArrayLike) -> Array:
        return ndtr((jnp.asarray(values) - self.mean) / self.std)


class LogNormal(_ByMoments):
    """The lognormal distribution. ``mean`` and ``std`` are the variable's, not its logarithm's."""

    def __check_init__(self) -> None:
        as_positive("A lognormal's mean", self.mean)

    @property
    def log_std(self) -> Array:
        return jnp.sqrt(jnp.log1p((self.std / self.mean) ** 2))

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.mean * jnp.exp(self.log_std * (scores - self.log_std / 2))

    def cdf(self, values: ArrayLike) -> Array:
        logs = jnp.log(jnp.maximum(values, 0.0) / self.mean)
        return ndtr(logs / self.log_std + self.log_std / 2)


class Gumbel(_ByMoments):
    """The Gumbel distribution of maxima, such as the largest load in a year."""

    @property
    def scale(self) -> float:
        return self.std * math.sqrt(6) / math.pi

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.mean - self.scale * (jnp.log(-log_ndtr(scores)) + np.euler_gamma)

    def cdf(self, values: ArrayLike) -> Array:
        reduced = (jnp.asarray(values) - self.mean) / self.scale + np.euler_gamma
        return jnp.exp(-jnp.exp(-reduced))
