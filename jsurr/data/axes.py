"""One-at-a-time sweeps, whose runs lie on the axes through one base case.

Such runs show no interaction, and their held-out errors say nothing of a point off the axes.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

# A sweep has this many times the odds of a run on an axis that independent inputs would have...
EXCESS_ODDS = 1.5
# ...and more such runs than they would, by this many standard deviations.
SIGNIFICANCE = 3.0
# This many runs off the axes can test a model there.
ENOUGH_OFF_AXES = 10


class Axes(NamedTuple):
    base: Float[Array, " d"]  # each input's commonest value
    swept: Bool[Array, " n"]  # the runs on the axes; none unless they were put there on purpose
    tested_off_axes: Bool[Array, ""]


def find_axes(
    x: Float[Array, "n d"], digits: Float[Array, "n d"], present: Bool[Array, " n"]
) -> Axes:
    """``digits`` is x, rounded so that equal values compare equal."""

    def commonest_row(column: Array) -> Array:
        ordered = jnp.sort(jnp.where(present, column, jnp.inf))
        equals = jnp.searchsorted(ordered, column, "right") - jnp.searchsorted(ordered, column)
        return jnp.argmax(equals * present)

    rows, columns = jax.vmap(commonest_row, 1)(digits), jnp.arange(x.shape[1])
    moved = (digits != digits[rows, columns][None]) & present[:, None]
    moves, runs = jnp.sum(moved, axis=1), jnp.sum(present)

    # The chance that exactly one of independent inputs moves, each as often as it does here.
    shares = jnp.sum(moved, axis=0) / runs
    chance = jnp.prod(1 - shares) * jnp.sum(shares / (1 - shares))
    seen = jnp.sum(moves == 1) / runs
    is_in_excess = seen * (1 - chance) > EXCESS_ODDS * chance * (1 - seen)
    is_clear = seen - chance > SIGNIFICANCE * jnp.sqrt(chance * (1 - chance) / runs)
    off_axes = jnp.sum(moves > 1)
    is_sweep = (jnp.sum(shares > 0) > 1) & ((off_axes == 0) | (is_in_excess & is_clear))
    swept = is_sweep & present & (moves <= 1)
    return Axes(x[rows, columns], swept, ~is_sweep | (off_axes >= ENOUGH_OFF_AXES))
