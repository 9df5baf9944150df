"""Rows and columns that tell nothing new."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from jsurr.numerics.least_squares import independent_columns
from jsurr.numerics.scaling import Scaling


def without_copies(x: Array, y: Array, present: Array) -> Bool[Array, " n"]:
    """A row that was pasted twice is no evidence that the data is free of noise."""
    rows = jax.lax.stop_gradient(jnp.column_stack([x, y]))
    same = jnp.all(rows[:, None] == rows[None], axis=2)
    return present & ~jnp.any(jnp.tril(same, -1) & present[None], axis=1)


def first_at_each_point(x: Array, present: Array) -> Bool[Array, " n"]:
    """The present rows, less those whose inputs repeat an earlier row's to six digits."""
    scaled = jax.vmap(Scaling.of(x, present / jnp.sum(present)))(x)
    mixers = np.random.default_rng(0).integers(2**62, size=x.shape[1])
    keys = jnp.sum(jnp.round(1e6 * scaled).astype(int) * mixers[None], axis=1)
    order = jnp.lexsort((~present, keys))
    new = jnp.append(True, jnp.diff(keys[order]) != 0)
    return present & jnp.zeros_like(present).at[order].set(new)


def informative_inputs(x: Array, weights: Array) -> Bool[Array, " d"]:
    """The columns that vary, and are not a linear function of those before them."""
    scaling = Scaling.of(x, weights)
    kept = independent_columns(jax.vmap(scaling)(x), weights)
    # With no more runs than inputs, the last columns always depend on the first.
    forced = jnp.sum(kept) >= jnp.sum(weights > 0) - 1
    return (kept | forced) & (scaling.inverse_spread > 0)
