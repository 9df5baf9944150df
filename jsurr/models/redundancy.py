"""Rows and columns that tell nothing new."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool

from jsurr.numerics.least_squares import independent_columns
from jsurr.numerics.scaling import Scaling


def without_copies(x: Array, y: Array, present: Array) -> Bool[Array, " n"]:
    """A row that was pasted twice is no evidence that the data is free of noise."""
    return _first_of_each(jnp.column_stack([x, y]), present)


def first_at_each_point(x: Array, present: Array) -> Bool[Array, " n"]:
    """The present rows, less those whose inputs repeat an earlier row's to six digits."""
    return _first_of_each(to_six_digits(x, present), present)


def count_distinct(keys: Array) -> Array:
    return 1 + jnp.count_nonzero(jnp.diff(jnp.sort(keys)))


def to_six_digits(x: Array, present: Array) -> Array:
    """Each value as a whole number of millionths of its input's spread."""
    scaled = jax.vmap(Scaling.of(x, present / jnp.sum(present)))(x)
    return jnp.round(1e6 * jax.lax.stop_gradient(scaled))


def entry_hashes(rows: Array) -> Array:
    """Their sum over some columns is a hash of those columns."""
    rows = jax.lax.stop_gradient(jnp.where(rows == 0, 0.0, rows))
    bits = jax.lax.bitcast_convert_type(rows, np.uint64)
    mixers = 2 * np.random.default_rng(0).integers(2**63, size=rows.shape[1], dtype=np.uint64) + 1
    mixed = (bits ^ (bits >> 32)) * mixers[None]
    # Left linear, the hashes of a grid's evenly spaced values could cancel.
    return (mixed ^ (mixed >> 29)) * mixers[None]


def _first_of_each(rows: Array, present: Array) -> Bool[Array, " n"]:
    """Equal rows have equal hashes, so sorting brings them together."""
    hashes = jnp.sum(entry_hashes(rows), axis=1)
    order = jnp.argsort(jnp.where(present, hashes | 1, 0))
    new = jnp.any(rows[order[1:]] != rows[order[:-1]], axis=1) | ~present[order[:-1]]
    return present & jnp.ones_like(present).at[order[1:]].set(new)


def informative_inputs(x: Array, weights: Array) -> Bool[Array, " d"]:
    """The columns that vary, and are not a linear function of those before them."""
    scaling = Scaling.of(x, weights)
    kept = independent_columns(jax.vmap(scaling)(x), weights)
    # With no more runs than inputs, the last columns always depend on the first.
    forced = jnp.sum(kept) >= jnp.sum(weights > 0) - 1
    return (kept | forced) & (scaling.inverse_spread > 0)
