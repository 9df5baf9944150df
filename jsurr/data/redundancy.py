"""Rows and columns that tell nothing new."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jsurr.numerics.least_squares import independent_columns
from jsurr.numerics.scaling import Scaling

# Values count as shared if there are at most this many distinct ones for each that was tested.
SHARED = 0.7


def without_copies(x: Array, y: Array, present: Array) -> Bool[Array, " n"]:
    """The present rows, less those that were pasted twice, which would pass for a lack of noise.

    Equal rows are real repeats if the output scatters at their point, as nine 0s and a 1 do. So
    they are if it scatters at any point and their output is a common one, as ten 0s are.
    """
    point, value = first_equal_row(x, present), first_equal_row(y[:, None], present)
    nowhere = jnp.zeros_like(present)
    scatters = nowhere.at[point].max(y != y[point])[point]
    common = nowhere.at[value].max(point != point[value])[value]
    first = point == jnp.arange(len(x))
    return present & (first | scatters | (jnp.any(scatters) & common))


def point_of_row(x: Array, present: Array) -> Int[Array, " n"]:
    """The first row whose inputs agree with each row's to six digits."""
    return first_equal_row(to_six_digits(x, present), present)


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


def first_equal_row(rows: Array, present: Array) -> Int[Array, " n"]:
    """For each present row, the first present one that equals it. An absent row gets itself."""
    # Equal rows have equal hashes, so sorting brings them together.
    hashes = jnp.sum(entry_hashes(rows), axis=1)
    order = jnp.argsort(jnp.where(present, hashes | 1, 0), stable=True)
    new = jnp.any(rows[order[1:]] != rows[order[:-1]], axis=1) | ~present[order[:-1]]
    starts = jax.lax.cummax(jnp.arange(len(rows)) * jnp.append(True, new))
    return jnp.zeros_like(order).at[order].set(order[starts])


def informative_inputs(x: Array, weights: Array) -> Bool[Array, " d"]:
    """The columns that vary, and are not a linear function of those before them."""
    scaling = Scaling.of(x, weights)
    kept = independent_columns(jax.vmap(scaling)(x), weights)
    # With no more runs than inputs, the last columns always depend on the first.
    forced = jnp.sum(kept) >= jnp.sum(weights > 0) - 1
    return (kept | forced) & (scaling.inverse_spread > 0)
