"""Runs that come in families, such as each of a few hulls at many speeds.

A run is too easy to predict from its own family, so a family is held out whole.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import gammaincc
from jaxtyping import Array, Bool, Float, Int, Scalar

from jsurr.data.arguments import as_runs
from jsurr.data.padding import pad_runs, padded_size
from jsurr.data.redundancy import SHARED, count_distinct, entry_hashes, to_six_digits
from jsurr.runtime.compiling import compiled

# Fewer families than these cannot test a model; their inputs count as levels instead.
LEAST_FAMILIES = 5
# The chance that a random sample of discrete inputs is taken for a sweep.
FALSE_ALARM = 1e-3
# n random runs fill a grid of n points with the chance n! / n^n, which is about that from here.
LEAST_GRID = 8


def families(x: Any) -> Any:
    """Labels for ``groups=``: runs share one if they differ only in inputs that were swept.

    An input was swept if, without it, three runs in ten would repeat another. On a full grid
    that leaves a single family, so there only the repeats of a point share a label.

    Examples:
        >>> hulls = np.random.default_rng(0).random((5, 2))
        >>> families([[*hull, speed] for hull in hulls for speed in (1, 2)])
        array([0, 0, 1, 1, 2, 2, 3, 3, 4, 4])
    """
    runs = as_runs(x, np.zeros(np.shape(x)[:1]), None)
    # Where two inputs never repeat there are none, and nothing need be compiled.
    gaps = np.diff(np.sort(runs.x, axis=0), axis=0)
    if np.sum(np.all(gaps > 1e-6 * np.std(runs.x, axis=0), axis=0)) > 1:
        return np.arange(len(runs.x))
    count, padded = len(runs.x), pad_runs(runs, padded_size(len(runs.x)))
    labels = np.asarray(family_of_row(padded.x, padded.weights > 0))[:count]
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[places]


def swept_inputs(x: np.ndarray, labels: np.ndarray) -> Bool[np.ndarray, " d"]:
    """Those that vary within a family."""
    _, firsts, places = np.unique(labels, return_index=True, return_inverse=True)
    return np.any(np.abs(x - x[firsts][places]) > 1e-5 * np.ptp(x, axis=0), axis=0)


class _Search(NamedTuple):
    hashes: Int[Array, "d n"]  # 0 for a swept input
    found: Bool[Array, ""]


def _hashes(x: Array, present: Array) -> Int[Array, "d n"]:
    """An absent row copies a present one."""
    x = jnp.where(present[:, None], x, x[jnp.argmax(present)][None])
    return entry_hashes(to_six_digits(x, present)).T


@compiled(light=True)
def family_of_row(x: Float[Array, "n d"], present: Bool[Array, " n"]) -> Int[Array, " n"]:
    """Labels below n."""
    hashes = _hashes(x, present)

    def drop_swept(search: _Search) -> _Search:
        keys = jnp.sum(search.hashes, axis=0)
        counts = jax.lax.map(lambda own: count_distinct(keys - own), search.hashes)
        found = jnp.min(counts) <= SHARED * count_distinct(keys)
        return _Search(search.hashes.at[jnp.argmin(counts)].multiply(~found), found)

    rest = jax.lax.while_loop(lambda s: s.found, drop_swept, _Search(hashes, jnp.asarray(True)))
    keys = jnp.sum(rest.hashes, axis=0)
    keys = jnp.where(count_distinct(keys) >= LEAST_FAMILIES, keys, jnp.sum(hashes, axis=0))
    return jnp.searchsorted(jnp.sort(keys), keys).astype(int)


def is_swept(x: Float[Array, "n d"], present: Bool[Array, " n"]) -> Bool[Array, ""]:
    """Whether an input takes its values in turn. By chance, they would repeat whole runs."""
    repeats, due = repeats_and_due(x, present)
    too_few = (2 * repeats < due) & (gammaincc(repeats + 1, due) < FALSE_ALARM)
    levels, runs = jax.vmap(count_distinct)(_hashes(x, present)), jnp.sum(present)
    every_mix = (jnp.prod(levels.astype(float)) == runs) & (jnp.sum(levels > 1) > 1)
    return too_few | (every_mix & (repeats == 0) & (runs >= LEAST_GRID))


def repeats_and_due(x: Float[Array, "n d"], present: Bool[Array, " n"]) -> tuple[Scalar, Scalar]:
    """The pairs of equal rows; and the most to expect, if one input were drawn on its own."""
    hashes = _hashes(x, present)
    whole = jnp.sum(hashes, axis=0)

    def equal_pairs(keys: Array) -> Array:
        keys = jnp.sort(jnp.where(present, keys | 1, 0))
        earlier_equals = jnp.arange(len(keys)) - jnp.searchsorted(keys, keys)
        return jnp.sum(earlier_equals, dtype=float, where=keys > 0)

    repeats, pairs = equal_pairs(whole), equal_pairs(0 * whole)

    def repeats_due(own: Array) -> Array:
        alike = equal_pairs(own)
        return jnp.where(alike < pairs, equal_pairs(whole - own) * alike / pairs, 0.0)

    return repeats, jnp.where(repeats < pairs, jnp.max(jax.lax.map(repeats_due, hashes)), pairs)
