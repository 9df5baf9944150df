"""Where new points lie among the runs. Each limit is how far a run lies from the other runs."""

from functools import partial
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsurr.numerics.distances import squared_distances
from jsurr.runtime.batching import batched_map
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import in_blocks

# A point is remote if it is this many times as isolated as the most isolated run.
REMOTE = 1.5
# Inputs that depend on each other may miss that relation by this many standard deviations.
ROUNDING = 0.01
# So many runs show how far apart the runs lie.
PROBES = 2000


class Reach(NamedTuple):
    beyond: Bool[np.ndarray, "m d"]  # outside an input's range
    remote: Bool[np.ndarray, " m"]  # no held-out run was as hard to predict


def reach(
    x: Float[np.ndarray, "n d"], groups: np.ndarray, points: Float[np.ndarray, "m d"]
) -> Reach:
    """Runs that share a label in ``groups`` were held out together."""
    x, rows = np.unique(x, axis=0, return_index=True)
    ordered = np.sort(x, axis=0)
    low, high = ordered[0], ordered[-1]
    # A file's digits may round a run to just outside the range.
    overshoot = np.maximum(low - points, points - high) - 1e-6 * (high - low) - 1e-15 * abs(high)
    if not (varies := high > low).any():
        return Reach(overshoot > 0, np.any(overshoot > 0, axis=1))
    gaps = np.maximum(ordered[1] - low, high - ordered[-2])
    allowed = np.max(gaps[varies] / (high - low)[varies]) * (high - low)

    centre, spread = x[:, varies].mean(axis=0), x[:, varies].std(axis=0)
    runs, new = ((each[:, varies] - centre) / spread for each in (x, points))
    remote = np.any(overshoot > allowed, axis=1) | _off_the_cloud(runs, new)
    return Reach(overshoot > 0, remote | _in_a_gap(runs, groups[rows], new))


def at_an_edge(x: Float[np.ndarray, "n d"]) -> Bool[np.ndarray, " n"]:
    """The runs that lie beyond the range of the others."""
    ends = [x == end(x, axis=0) for end in (np.min, np.max)]
    return np.any([at_end & (at_end.sum(axis=0) == 1) for at_end in ends], axis=(0, 2))


def _off_the_cloud(runs: np.ndarray, new: np.ndarray) -> np.ndarray:
    """By Mahalanobis's distance, which sees a mix of values that no run has."""
    covariance = runs.T @ runs / len(runs) + ROUNDING**2 * np.eye(runs.shape[1])
    whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
    own, theirs = (np.sum((each @ whiten) ** 2, axis=1) for each in (runs, new))
    # A run pulls the cloud towards itself. One that alone spans a direction sets no limit.
    remaining = np.maximum(1 - (own + 1) / len(runs), 0.1)
    return theirs > REMOTE * np.max(own / remaining)


def _in_a_gap(runs: np.ndarray, groups: np.ndarray, new: np.ndarray) -> np.ndarray:
    probes = np.c_[runs, groups][:: -(-len(runs) // PROBES)]
    points = np.vstack([probes, np.c_[new, np.full(len(new), -1)]])
    squares = np.asarray(in_blocks(partial(_to_other_groups, runs.T, groups), points, len(runs)))
    return squares[len(probes) :] > REMOTE**2 * np.max(squares[: len(probes)])


@compiled()
def _to_other_groups(centres: Array, groups: Array, points: Array) -> Float[Array, " m"]:
    """Each point ends with its own group."""

    def least_square(point: Array) -> Array:
        squared = squared_distances(point[:-1], centres)
        return jnp.min(squared, where=groups != point[-1], initial=jnp.inf)

    return batched_map(least_square, points, centres.shape[1])
