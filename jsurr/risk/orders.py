"""Stochastic dominance orders: their exact tests, and their smoothed forms."""

import abc
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Scalar

from jsurr.numerics.precision import EPSILON
from jsurr.risk.criterion import Criterion

# Up to here, comparing all pairs is faster than a binary search.
FEW_ROWS = 128


class Ranking(NamedTuple):
    """Rows from the largest value down, with the absent ones last."""

    rows: Int[Array, " n"]
    weights: Float[Array, " n"]
    reach: Float[Array, " n"]  # the probability of this row and all before it

    @classmethod
    def of(cls, values: Float[Array, " n"], weights: Float[Array, " n"]) -> "Ranking":
        return cls.in_order(jnp.argsort(jnp.where(weights > 0, -values, jnp.inf)), weights)

    @classmethod
    def in_order(cls, rows: Int[Array, " n"], weights: Float[Array, " n"]) -> "Ranking":
        return cls(rows, weights[rows], jnp.cumsum(weights[rows]))

    def rank_at(self, probabilities: Array, side: str) -> Int[Array, " m"]:
        """The rank of the present row that covers each upper-tail probability."""
        last = jnp.sum(self.weights > 0) - 1
        method = "compare_all" if len(self.rows) <= FEW_ROWS else "scan"
        return jnp.minimum(jnp.searchsorted(self.reach, probabilities, side, method=method), last)

    def tail_means(self, values: Float[Array, "n k"], tails: Array) -> Float[Array, "m k"]:
        """The mean of ``values`` over the first ``tails`` of probability."""
        values = values[self.rows]
        sums = jnp.cumsum(self.weights[:, None] * values, axis=0)
        rank = self.rank_at(tails, "left")
        overshoot = self.reach[rank] - tails
        return (sums[rank] - overshoot[:, None] * values[rank]) / tails[:, None]


class Order(Criterion):
    """A requirement that the predictions' distribution lie above the data's."""

    @abc.abstractmethod
    def constraints(
        self, features: Float[Array, "n k"], ranking: Ranking, y: Array, y_ranking: Ranking
    ) -> tuple[Float[Array, "n k"], Float[Array, " n"]]:
        """``(A, b)`` such that ``A z >= b`` makes ``features @ z`` dominate ``y``.

        The converse holds when ``ranking`` ranks ``features @ z``. Each row of ``A`` is an
        average of rows of ``features``. With m present runs, only the first m rows count.
        """

    @abc.abstractmethod
    def smoothed_excess(self, excess: Array) -> Array:
        """A smooth ``h``, of width 1, such that dominance is ``E h(G - t) >= E h(Y - t)``."""

    def margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        ranking, y_ranking = Ranking.of(predictions, weights), Ranking.of(y, weights)
        rows, bounds = self.constraints(predictions[:, None], ranking, y, y_ranking)
        return jnp.min(jnp.where(y_ranking.weights > 0, rows[:, 0] - bounds, jnp.inf))


class FSD(Order):
    """First-order stochastic dominance: ``P(G > t) >= P(Y > t)`` for every ``t``.

    It makes every quantile, failure probability and AVaR conservative.
    """

    def constraints(
        self, features: Array, ranking: Ranking, y: Array, y_ranking: Ranking
    ) -> tuple[Array, Array]:
        # The same weights summed in two orders differ by rounding; that is no probability.
        starts = (ranking.reach - ranking.weights) + 8 * EPSILON * ranking.reach
        return features[ranking.rows], y[y_ranking.rows[y_ranking.rank_at(starts, "right")]]

    def smoothed_excess(self, excess: Array) -> Array:
        """The quintic step."""
        z = jnp.clip(excess + 0.5, 0.0, 1.0)
        return z**3 * (10 + z * (6 * z - 15))


class ICX(Order):
    """The increasing convex order: ``E max(G - t, 0) >= E max(Y - t, 0)`` for every ``t``.

    It makes the AVaR at every level conservative, and costs less accuracy than FSD.
    """

    def constraints(
        self, features: Array, ranking: Ranking, y: Array, y_ranking: Ranking
    ) -> tuple[Array, Array]:
        # Between the data's breakpoints the gap of tail sums is concave, so its ends decide.
        tails = y_ranking.reach
        bounds = jnp.cumsum(y_ranking.weights * y[y_ranking.rows]) / tails
        return ranking.tail_means(features, tails), bounds

    def smoothed_excess(self, excess: Array) -> Array:
        """The ramp whose slope is the cubic step."""
        z = jnp.clip(excess + 0.5, 0.0, 1.0)
        return z**3 * (1 - z / 2) + jnp.maximum(excess - 0.5, 0.0)
