"""A family of shifted logarithms that map 0 to 0 and 1 to 1.

``warp(v, b) = log(1 + (e^b - 1) v) / b``. If ``v`` runs from the least of some positive values to
the largest, the strength ``b = log(largest / least)`` gives their logarithm, and 0 leaves them
alone. Negative strengths mirror that. Shifting or rescaling the values leaves the family the same.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.risk.tails import quantile

# The slope then changes by a factor of 5e8 over the values, which leaves seven digits.
MAX_STRENGTH = 20.0
# Nearer than this share of the way from the pole to the values, a warp goes on as a line.
NEAR_POLE = 0.05
# An inverse grows exponentially to 150 times the values' range, and then as a line.
MAX_GROWTH = 5.0
# In standard errors.
SIGNIFICANCE = 3.0


def _off_zero(strength: Array) -> Array:
    """The formulas are 0 / 0 at a strength of 0, and lose their derivative's digits beside it."""
    return strength + jnp.where(jnp.abs(strength) < 1e-7, 2e-7, 0.0)


def warp(values: Array, strength: Array) -> Array:
    strength = _off_zero(strength)
    # Measured from the steep end, where the digits matter.
    steep, size = jnp.where(strength > 0, values, 1 - values), jnp.abs(strength)
    rise = jnp.expm1(size) * steep
    curved = jnp.maximum(rise, NEAR_POLE - 1)
    warped = (jnp.log1p(curved) + (rise - curved) / NEAR_POLE) / size
    return jnp.where(strength > 0, warped, 1 - warped)


def log_slope(warped: Array, strength: Array) -> Array:
    """The logarithm of ``warp``'s slope, where it takes these values."""
    strength = _off_zero(strength)
    return jnp.log(jnp.expm1(strength) / strength) - strength * warped


def unwarp(warped: Array, strength: Array) -> Array:
    strength = _off_zero(strength)
    exponent = strength * warped
    curved = jnp.minimum(exponent, jnp.maximum(strength, 0.0) + MAX_GROWTH)
    return (jnp.expm1(curved) + jnp.exp(curved) * (exponent - curved)) / jnp.expm1(strength)


def straightening_strength(values: Float[Array, " n"], present: Bool[Array, " n"]) -> Scalar:
    """The strength that takes the median of values from 0 to 1 to 1/2; or 0, if they look even.

    For values that are even in their logarithm, it gives that logarithm.
    """
    median = quantile(values, present / jnp.sum(present), 0.5)
    median = jax.lax.stop_gradient(jnp.clip(median, 1e-4, 1 - 1e-4))
    strength = 2 * jnp.log((1 - median) / median)
    # The median of n even values has the standard error 1 / (2 sqrt(n)), and the slope is 8.
    is_skewed = jnp.abs(strength) > SIGNIFICANCE * 4 / jnp.sqrt(jnp.sum(present))
    return jnp.where(is_skewed & (jnp.abs(median - 0.5) < 0.499), strength, 0.0)
