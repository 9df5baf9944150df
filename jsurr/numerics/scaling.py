"""Weighted location and scale, safe for constants and for values far from zero."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.checks.precision import EPSILON

# A spread within a few roundings of the mean is rounding, not variation.
CONSTANT_SPREAD = 2 * EPSILON


def safe_sqrt(value: Array) -> Array:
    """The square root, with a gradient of zero instead of NaN at zero."""
    return jnp.where(value <= 0, 0.0, jnp.sqrt(jnp.where(value <= 0, 1.0, value)))


def safe_reciprocal(value: Array) -> Array:
    """``1 / value``, or zero where the value is zero."""
    return jnp.where(value == 0, 0.0, 1 / jnp.where(value == 0, 1.0, value))


class Scaling(eqx.Module):
    """A shift and a scale to a size of about 1. It sends a constant column to 0."""

    centre: Array
    inverse_spread: Array

    @classmethod
    def of(cls, values: Float[Array, "n ..."], weights: Float[Array, " n"]) -> "Scaling":
        """To mean 0 and standard deviation 1. ``weights`` sum to 1."""
        anchor = values[jnp.argmax(weights)]
        offsets = values - anchor[None]
        mean_offset = weights @ offsets
        spread = safe_sqrt(weights @ (offsets - mean_offset[None]) ** 2)
        varies = spread > CONSTANT_SPREAD * jnp.abs(anchor)
        return cls(anchor + mean_offset, safe_reciprocal(jnp.where(varies, spread, 0.0)))

    @classmethod
    def of_range(cls, values: Float[Array, "n ..."], weights: Float[Array, " n"]) -> "Scaling":
        """From the least and the largest to 0 and 1. Absent rows must hold present values."""
        varies = cls.of(values, weights).inverse_spread > 0
        spread = jnp.where(varies, jnp.ptp(values, axis=0), 0.0)
        return cls(jnp.min(values, axis=0), safe_reciprocal(spread))

    def restore(self, scaled: Array) -> Array:
        return self.centre + scaled * safe_reciprocal(self.inverse_spread)

    @property
    def unit(self) -> Array:
        """The spread, or 1 for a constant: a divisor that is never zero."""
        return 1 / jnp.where(self.inverse_spread == 0, 1.0, self.inverse_spread)

    def __call__(self, values: Array) -> Array:
        return (values - self.centre) * self.inverse_spread
