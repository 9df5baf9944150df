"""A distribution that covers the runs, for a user who has stated none."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike, Float

from jsurr.data.ties import Ties
from jsurr.inputs.discrete import Integer, are_whole
from jsurr.inputs.distributions import Distribution, Uniform
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Categorical, Moved

# Inputs count as linked from this correlation, or from four standard errors.
LINKED = 0.5
# A copula cannot hold an exact relation.
NEARLY = 0.999
# A factorial or composite design codes a continuous input as 0, ±1 and ±2.
LARGEST_CODE = 2
_LEVELS = np.linspace(0, 1, 17)


class Observed(Distribution):
    """Even between a sample's quantiles."""

    knots: Array

    def from_normal(self, scores: ArrayLike) -> Array:
        return jnp.interp(ndtr(scores), _LEVELS, self.knots)

    def cdf(self, values: ArrayLike) -> Array:
        return jnp.interp(values, self.knots, _LEVELS)


class TiedInputs(Inputs):
    """Correlated inputs whose samples keep exact ``ties``."""

    ties: Ties

    def __init__(
        self,
        distributions: Mapping[str, Distribution],
        correlation: Mapping[tuple[str, str], float],
        ties: Ties,
    ) -> None:
        super().__init__(distributions, correlation)
        self.ties = ties

    def from_own_scores(self, scores: Any) -> Float[Array, "... d"]:
        return self.ties.kept(super().from_own_scores(scores))


def population(names: Sequence[str], x: np.ndarray, is_category: np.ndarray) -> Inputs:
    """Each input even over its range; a category or a tied input as it occurs in the runs.

    An input that is a whole number in every run stays one. That does no harm to a continuous input
    that was only written without decimals.
    Inputs that move together in the runs do so here too, since no run speaks of other mixes.
    """
    ties = Ties.of(x, ~is_category)

    def distribution(column: int) -> Distribution:
        values = x[:, column]
        if is_category[column]:
            return Categorical(np.bincount(values.astype(int)) / len(values))
        if ties is not None and ties.tied[column]:
            return Observed(np.quantile(values, _LEVELS))  # pyright: ignore[reportArgumentType]
        if _is_whole(values):
            return Integer(values.min(), values.max())
        return Moved(Uniform(0, 1), values.min(), np.ptp(values))

    named = {name: distribution(column) for column, name in enumerate(names)}
    free = ~is_category & (np.ptp(x, axis=0) > 0)
    if ties is None and not _are_linked(x[:, free]):
        return Inputs(named)
    matrix, free_names = np.corrcoef(x[:, free].T), list(itertools.compress(names, free))
    pairs = itertools.combinations(range(len(matrix)), 2)
    correlation = {(free_names[i], free_names[j]): NEARLY * matrix.item(i, j) for i, j in pairs}
    return Inputs(named, correlation) if ties is None else TiedInputs(named, correlation, ties)


def _is_whole(values: np.ndarray) -> bool:
    coded = 0 < values.max() == -values.min() <= LARGEST_CODE
    return bool(are_whole(values).all() and np.ptp(values) > 0 and not coded)


def _are_linked(x: np.ndarray) -> bool:
    """By one pair, or by several at once, as fractions are that sum to nearly 1."""
    runs, inputs = x.shape
    if inputs < 2:
        return False
    matrix = np.corrcoef(x.T)
    # The least eigenvalue of independent inputs lies near Marchenko and Pastur's edge.
    edge = max(0.0, 1 - (inputs / runs) ** 0.5) ** 2
    by_pairs = np.max(np.abs(np.triu(matrix, 1))) > max(LINKED, 4 / runs**0.5)
    return bool(by_pairs or 0 < np.linalg.eigvalsh(matrix)[0] < LINKED**2 * edge)
