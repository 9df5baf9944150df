"""Optimised Latin hypercubes."""

from functools import partial

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jsurr.inputs.joint import Inputs
from jsurr.numerics.checks import as_count, as_instance

PARTNERS_PER_SWAP = 16
SWAPS_PER_ENTRY = 3
# Past this many distance terms, further swaps cost seconds and barely move a design so large.
MAX_WORK = 2 * 10**9


def latin_hypercube(
    inputs: Inputs, n: int, *, key: PRNGKeyArray, optimise: bool = True
) -> Float[Array, "n d"]:
    """``n`` points with one in each of ``n`` equally likely slices of every input.

    With ``optimise``, entries are swapped within columns to push the points apart: this lowers
    Morris and Mitchell's criterion, the sum over pairs of ``distance ** -10`` in the unit cube.
    """
    as_instance("inputs", inputs, Inputs, "js.Inputs({...})")
    return _latin_hypercube(inputs, as_count("n", n, 1), key, bool(optimise))


@partial(jax.jit, static_argnums=(1, 3))
def _latin_hypercube(inputs: Inputs, n: int, key: PRNGKeyArray, optimise: bool) -> Array:
    draw_key, swap_key = jax.random.split(key)
    ranks, offsets = jax.random.uniform(draw_key, (2, len(inputs), n))
    # The cube's faces map to infinite values of an unbounded input.
    inside = float(jnp.finfo(offsets.dtype).eps)
    columns = jnp.clip((jnp.argsort(ranks, axis=1) + offsets) / n, inside, 1 - inside)
    if optimise and n > 2 and len(inputs) > 1:
        columns = _spread_out(columns, swap_key)
    return inputs.from_unit(columns.T)


def _spread_out(columns: Float[Array, "d n"], key: PRNGKeyArray) -> Float[Array, "d n"]:
    dimension, n = columns.shape
    swaps = min(SWAPS_PER_ENTRY * columns.size, MAX_WORK // (PARTNERS_PER_SWAP * columns.size))

    def swap_best(columns: Array, proposal: tuple[Int[Array, ""], Array]) -> tuple[Array, None]:
        axis, rows = proposal
        row, partners = rows[0], rows[1:]
        squared = sum((each[rows, None] - each[None]) ** 2 for each in columns)
        along = (columns[axis, rows, None] - columns[axis][None]) ** 2
        moved = along[1:] - along[:1]
        own, theirs = jnp.asarray(squared)[:1], jnp.asarray(squared)[1:]
        change = (own + moved) ** -5 + (theirs - moved) ** -5 - own**-5 - theirs**-5
        everyone = jnp.arange(n)[None]
        others = (everyone != row) & (everyone != partners[:, None])
        changes = jnp.sum(jnp.where(others, change, 0.0), axis=1)
        partner = jnp.where(jnp.min(changes) < 0, partners[jnp.argmin(changes)], row)
        pair = jnp.stack([row, partner])
        return columns.at[axis, pair].set(columns[axis, pair[::-1]]), None

    rows = jax.random.randint(key, (swaps, 1 + PARTNERS_PER_SWAP), 0, n)
    return jax.lax.scan(swap_best, columns, (jnp.arange(swaps) % dimension, rows))[0]
