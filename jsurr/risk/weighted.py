"""A sample with relative weights, in which a row of weight 0 is absent."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.checks.values import Numbers, as_sample, as_weights, is_traced, reject_entries


def as_weighted_sample(name: str, values: Any, weights: Any) -> tuple[Numbers, Numbers]:
    """Values of shape (n,) or (n, q), which are finite in the present rows, and their weights."""
    values = as_sample(name, values)
    weights = as_weights(weights, len(values))
    if not is_traced(values, weights):
        bad = (~np.isfinite(values).T & (weights > 0)).T
        reject_entries(name, values, bad, "Remove that row, or give it the weight 0.")
    return values, weights


def without_absent_rows(values: Float[Array, " n"], weights: Float[Array, " n"]) -> Array:
    """An absent row may hold anything, so it takes the value of a present one."""
    return jnp.where(weights > 0, values, values[jnp.argmax(weights)])
