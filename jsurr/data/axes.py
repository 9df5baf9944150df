"""One-at-a-time sweeps, whose runs lie on the axes through one base case.

Such runs show no interaction, and their held-out errors say nothing of a point off the axes.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.checks.values import is_traced

# A sweep has this many times the odds of a run on an axis that independent inputs would have...
EXCESS_ODDS = 1.5
# ...and more such runs than they would, by this many standard deviations.
SIGNIFICANCE = 3.0
# This many runs off the axes can test a model there.
ENOUGH_OFF_AXES = 10
# A file's digits may round a value off the base case by this share of its range.
ROUNDING = 1e-5


class Axes(eqx.Module):
    base: Float[Array, " d"]  # each input's commonest value
    spans: Float[Array, " d"]
    only: Scalar  # 1 if too few runs lie off the axes to test a model there, and else 0

    def allowance(self, points: Float[Any, "... d"]) -> Any:
        """Infinite where a point moves several inputs, and too few runs did."""
        xp = jnp if is_traced(self, points) else np
        base, spans = (xp.broadcast_to(each, points.shape) for each in (self.base, self.spans))
        moves = xp.sum(
            (xp.abs(xp.asarray(points) - base) > ROUNDING * spans) & (spans > 0), axis=-1
        )
        return xp.where((moves > 1) & (xp.asarray(self.only) > 0), xp.inf, 0.0)


def find_axes(
    x: Float[Array, "n d"], digits: Float[Array, "n d"], present: Bool[Array, " n"]
) -> tuple[Axes, Bool[Array, " n"]]:
    """The axes, and the runs on them if there are enough others to test a model by.

    ``digits`` is x, rounded so that equal values compare equal.
    """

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
    only = is_sweep & (off_axes < ENOUGH_OFF_AXES)
    x = jax.lax.stop_gradient(x)
    axes = Axes(x[rows, columns], jnp.ptp(x, axis=0), only.astype(float))
    return axes, is_sweep & ~only & (moves <= 1)
