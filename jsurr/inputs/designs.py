"""Designs of experiments: optimised Latin hypercubes and Sobol points."""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import Array, Float, Int, PRNGKeyArray

from jsurr.checks.values import as_count, as_floats, is_traced, reject_entries
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.runtime.compiling import compiled

PARTNERS_PER_SWAP = 16
SWAPS_PER_ENTRY = 3
# Past this many distance terms, further swaps cost seconds and barely move a design so large.
MAX_WORK = 2 * 10**9
SOBOL_BITS = 30


def latin_hypercube(
    inputs: Inputs, n: int, *, key: PRNGKeyArray, optimise: bool = True, existing: Any = None
) -> Float[Array, "n d"]:
    """``n`` points with one in each of ``n`` equally likely slices of every input.

    With ``optimise``, entries are swapped within columns to push the points apart: this lowers
    Morris and Mitchell's criterion, the sum over pairs of ``distance ** -10`` in the unit cube.
    Distances wrap round the cube's faces. Plain ones would drive the points from the centre and
    the corners onto a shell, which biases every statistic of the runs, held-out errors included.

    Given m ``existing`` points, it returns ``n`` more. They take empty slices out of ``m + n``,
    and keep away from the old points too.
    """
    dimension = len(as_inputs(inputs))
    existing = np.zeros((0, dimension)) if existing is None else as_floats("existing", existing)
    existing = existing[:, None] if existing.ndim == dimension == 1 else existing
    if existing.shape[1:] != (dimension,):
        raise JsurrError(f"existing has shape {existing.shape}. Give (points, {dimension}).")
    if not is_traced(existing):
        reject_entries("existing", existing, ~np.isfinite(existing), "Remove that point.")
    return _latin_hypercube(inputs, as_count("n", n, 1), key, bool(optimise), existing)


def sobol_design(inputs: Inputs, n: int, *, key: PRNGKeyArray) -> Float[Array, "n d"]:
    """The first ``n`` points of a scrambled Sobol sequence, best balanced at a power of 2.

    The same key and a larger ``n`` give the same points, and more.
    """
    return _sobol_design(as_inputs(inputs), as_count("n", n, 1), key)


@compiled(1)
def _sobol_design(inputs: Inputs, n: int, key: PRNGKeyArray) -> Array:
    shape = jax.ShapeDtypeStruct((n, len(inputs)), np.uint32)
    seed = jax.random.bits(key, dtype=np.uint32)
    cells = partial(_sobol_cells, n, len(inputs))
    return inputs.from_unit(
        _centres(jax.pure_callback(cells, shape, seed, vmap_method="sequential"))
    )


def sobol_replicates(count: int, n: int, dimension: int, key: PRNGKeyArray) -> Array:
    """Independent random shifts of one Sobol set in the unit cube, of shape (count, n, d).

    Each gives an unbiased mean, so their spread measures the error.
    """
    shifts = jax.random.bits(key, (count, 1, dimension), np.uint32) >> (32 - SOBOL_BITS)
    return _centres(_sobol_cells(n, dimension, 0)[None] ^ shifts)


def _sobol_cells(n: int, dimension: int, seed: Any) -> np.ndarray:
    from scipy.stats import qmc  # slow to import

    sequence = qmc.Sobol(dimension, bits=SOBOL_BITS, rng=int(seed))
    return (sequence.random_base2(math.ceil(math.log2(n)))[:n] * 2**SOBOL_BITS).astype("u4")


def _centres(cells: Any) -> Array:
    return _inside((cells.astype(float) + 0.5) / 2**SOBOL_BITS)


def _inside(levels: Array) -> Array:
    """The cube's faces map to infinite values of an unbounded input."""
    margin = float(jnp.finfo(levels.dtype).eps)
    return jnp.clip(levels, margin, 1 - margin)


@compiled(1, 3)
def _latin_hypercube(
    inputs: Inputs, n: int, key: PRNGKeyArray, optimise: bool, existing: Array
) -> Array:
    draw_key, swap_key = jax.random.split(key)
    fixed, slices = len(existing), len(existing) + n
    old = _inside(inputs.to_unit(existing).T) if fixed else jnp.zeros((len(inputs), 0))
    ranks, offsets = jax.random.uniform(draw_key, (2, len(inputs), slices))
    ranks = jax.vmap(lambda rank, taken: rank.at[taken].add(1.0))(ranks, (old * slices).astype(int))
    columns = _inside((jnp.argsort(ranks, axis=1) + offsets)[:, :n] / slices)
    if optimise and n > 1 and slices > 2 and len(inputs) > 1:
        columns = _spread_out(jnp.hstack([columns, old]), n, swap_key)[:, :n]
    if inputs.copula is None or fixed:
        return inputs.from_unit(columns.T)
    # Iman and Conover: each input keeps its slices, in the order of its correlated scores.
    order = jnp.argsort(jnp.argsort(inputs.copula @ ndtri(columns), axis=1), axis=1)
    return inputs.quantiles(jnp.take_along_axis(jnp.sort(columns, axis=1), order, axis=1).T)


def _wrapped(offsets: Array) -> Array:
    return offsets - jnp.round(offsets)


def _spread_out(columns: Float[Array, "d n"], movable: int, key: PRNGKeyArray) -> Array:
    """Swap entries among the first ``movable`` points."""
    dimension, n = columns.shape
    swaps = SWAPS_PER_ENTRY * dimension * movable
    swaps = min(swaps, MAX_WORK // (PARTNERS_PER_SWAP * columns.size))

    def swap_best(columns: Array, proposal: tuple[Int[Array, ""], Array]) -> tuple[Array, None]:
        axis, rows = proposal
        row, partners = rows[0], rows[1:]
        squared = sum(_wrapped(each[rows, None] - each[None]) ** 2 for each in columns)
        along = _wrapped(columns[axis, rows, None] - columns[axis][None]) ** 2
        moved = along[1:] - along[:1]
        own, theirs = jnp.asarray(squared)[:1], jnp.asarray(squared)[1:]
        change = (own + moved) ** -5 + (theirs - moved) ** -5 - own**-5 - theirs**-5
        everyone = jnp.arange(n)[None]
        others = (everyone != row) & (everyone != partners[:, None])
        changes = jnp.sum(jnp.where(others, change, 0.0), axis=1)
        partner = jnp.where(jnp.min(changes) < 0, partners[jnp.argmin(changes)], row)
        pair = jnp.stack([row, partner])
        return columns.at[axis, pair].set(columns[axis, pair[::-1]]), None

    rows = jax.random.randint(key, (swaps, 1 + PARTNERS_PER_SWAP), 0, movable)
    return jax.lax.scan(swap_best, columns, (jnp.arange(swaps) % dimension, rows))[0]
