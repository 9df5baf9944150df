"""Inputs that the engineer chooses, and distributions that are held or moved."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike

from jsurr.inputs.distributions import ByMoments, Distribution, Uniform, as_interval
from jsurr.inputs.pearson import Beta


class Design(Uniform):
    """A variable that you choose from ``low`` to ``high``. The runs spread over it evenly."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = as_interval("Design", low, high)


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
    return jnp.asarray(distribution.mean), jnp.asarray(distribution.std)  # pyright: ignore[reportAttributeAccessIssue]
