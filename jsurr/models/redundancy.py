"""Rows and columns that tell nothing new."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jsurr.numerics.least_squares import independent_columns
from jsurr.numerics.scaling import Scaling


def without_copies(x: Array, y: Array, present: Array) -> Bool[Array, " n"]:
    """A row that was pasted twice is no evidence that the data is free of noise."""
    rows = jax.lax.stop_gradient(jnp.column_stack([x, y]))
    same = jnp.all(rows[:, None] == rows[None], axis=2)
    return present & ~jnp.any(jnp.tril(same, -1) & present[None], axis=1)


def informative_inputs(x: Array, weights: Array) -> Bool[Array, " d"]:
    """The columns that vary, and are not a linear function of those before them."""
    scaling = Scaling.of(x, weights)
    kept = independent_columns(jax.vmap(scaling)(x), weights)
    # With no more runs than inputs, the last columns always depend on the first.
    forced = jnp.sum(kept) >= jnp.sum(weights > 0) - 1
    return (kept | forced) & (scaling.inverse_spread > 0)
