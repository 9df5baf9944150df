"""Inputs that the engineer chooses, categories, and distributions that are held or moved."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike

from jsurr.checks.values import as_entries, is_traced
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import ByMoments, Distribution, Uniform, as_interval
from jsurr.inputs.pearson import Beta

GOLDEN_RATIO = (1 + 5**0.5) / 2


class Design(Uniform):
    """A variable that you choose from ``low`` to ``high``. The runs spread over it evenly."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = as_interval("Design", low, high)


class Discrete(Distribution):
    """Its values, or levels, are whole numbers."""

    def ranks(self, values: Array) -> Array:
        """Spread over each level's probability, so that a fair sample's are even."""
        offsets = (np.arange(1, values.size + 1) * GOLDEN_RATIO % 1).reshape(values.shape)
        return self.cdf(values - 1) * offsets + self.cdf(values) * (1 - offsets)


class Categorical(Discrete):
    """The levels 0, 1, 2 and so on, with these probabilities. Fit it ``WithCategories``."""

    probabilities: Array

    def __init__(self, probabilities: Any) -> None:
        given = as_entries("probabilities", probabilities, lambda p: p > 0, "positive")
        if given.ndim != 1 or not (is_traced(given) or abs(given.sum() - 1) < 0.011):
            raise JsurrError("probabilities must list one for each level, and sum to 1.")
        self.probabilities = given  # pyright: ignore[reportAttributeAccessIssue]

    @property
    def _edges(self) -> Array:
        return jnp.append(0.0, jnp.cumsum(self.probabilities) / jnp.sum(self.probabilities))

    def from_normal(self, scores: ArrayLike) -> Array:
        return jnp.searchsorted(self._edges[1:-1], ndtr(scores), method="compare_all").astype(float)

    def cdf(self, values: ArrayLike) -> Array:
        return self._edges[jnp.clip(jnp.floor(values).astype(int) + 1, 0, len(self.probabilities))]

    def quadrature(self) -> tuple[Array, Array]:
        return jnp.arange(len(self.probabilities), dtype=float), jnp.diff(self._edges)


class Moved(Distribution):
    """``shift + scale * parent``. A scale of 0 holds the input at ``shift``."""

    parent: Distribution
    shift: Array
    scale: Array

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.shift + self.scale * self.parent.from_normal(scores)

    def cdf(self, values: ArrayLike) -> Array:
        return self.parent.cdf((jnp.asarray(values) - self.shift) / self.scale)


def with_moments(distribution: Distribution, mean: Array, std: Array) -> Distribution:
    """The same family where its moments define it; else the same shape, shifted and stretched."""
    if isinstance(distribution, ByMoments) and not isinstance(distribution, Beta):
        return eqx.tree_at(lambda own: (own.mean, own.std), distribution, (mean, std))
    own_mean, own_std = moments(distribution)
    return Moved(distribution, mean - own_mean * std / own_std, std / own_std)


def moments(distribution: Distribution) -> tuple[Array, Array]:
    if isinstance(distribution, Categorical):
        raise JsurrError("A category has no mean to move. Leave it out, or hold it at one level.")
    return jnp.asarray(distribution.mean), jnp.asarray(distribution.std)  # pyright: ignore[reportAttributeAccessIssue]
