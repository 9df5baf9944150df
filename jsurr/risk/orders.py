"""Stochastic dominance orders: their exact tests, and their smoothed forms."""

import abc
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_level, is_traced
from jsurr.risk.criterion import Criterion
from jsurr.risk.smoothing import Smoothing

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

    @property
    def starts(self) -> Float[Array, " n"]:
        """The probability of the rows before. Summed in another order it differs by rounding."""
        return (self.reach - self.weights) + 8 * EPSILON * self.reach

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


class Constraints(NamedTuple):
    """``rows @ z >= bounds`` wherever ``counts``. Each row is an average of the features' rows."""

    rows: Float[Array, "n k"]
    bounds: Float[Array, " n"]
    counts: Bool[Array, " n"]


class Order(Criterion):
    """A requirement that the predictions' distribution lie above the data's."""

    # Only the quantiles or AVaRs beyond this level must be conservative.
    above: float = eqx.field(default=0.0, kw_only=True, converter=partial(as_level, "above"))

    @abc.abstractmethod
    def constraints(
        self, features: Float[Array, "n k"], ranking: Ranking, y: Array, y_ranking: Ranking
    ) -> Constraints:
        """Those on ``z`` that make ``features @ z`` dominate ``y``.

        The converse holds when ``ranking`` ranks ``features @ z``.
        """

    @abc.abstractmethod
    def smoothed_excess(self, smoothing: Smoothing) -> Callable[[Array], Array]:
        """The ``h`` for which dominance is ``E h(G - t) >= E h(Y - t)``."""

    def counts(self, ranking: Ranking) -> Bool[Array, " n"]:
        """Which ranks have some probability in the tail that matters."""
        in_tail = (ranking.starts < 1 - self.above - 8 * EPSILON) | (self.above == 0)
        return (ranking.weights > 0) & in_tail.at[0].set(True)

    def upper_margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        ranking, y_ranking = Ranking.of(predictions, weights), Ranking.of(y, weights)
        rows, bounds, counts = self.constraints(predictions[:, None], ranking, y, y_ranking)
        return jnp.min(jnp.where(counts, rows[:, 0] - bounds, jnp.inf))

    @property
    def label(self) -> str:
        return self._labelled(None if is_traced(self.above) else self.above or None, " above")


class FSD(Order):
    """First-order stochastic dominance: ``P(G > t) >= P(Y > t)`` for every ``t``.

    It makes every quantile, failure probability and AVaR conservative.
    """

    def constraints(
        self, features: Array, ranking: Ranking, y: Array, y_ranking: Ranking
    ) -> Constraints:
        bounds = y[y_ranking.rows[y_ranking.rank_at(ranking.starts, "right")]]
        return Constraints(features[ranking.rows], bounds, self.counts(ranking))

    def smoothed_excess(self, smoothing: Smoothing) -> Callable[[Array], Array]:
        return smoothing.step


class ICX(Order):
    """The increasing convex order: ``E max(G - t, 0) >= E max(Y - t, 0)`` for every ``t``.

    It makes the AVaR at every level conservative, and costs less accuracy than FSD.
    """

    def constraints(
        self, features: Array, ranking: Ranking, y: Array, y_ranking: Ranking
    ) -> Constraints:
        # Between the data's breakpoints the gap of tail sums is concave, so its ends decide.
        tails = jnp.where(
            self.above > 0, jnp.minimum(y_ranking.reach, 1 - self.above), y_ranking.reach
        )
        ranked = y[y_ranking.rows]
        bounds = (
            jnp.cumsum(y_ranking.weights * ranked) - (y_ranking.reach - tails) * ranked
        ) / tails
        return Constraints(ranking.tail_means(features, tails), bounds, self.counts(y_ranking))

    def smoothed_excess(self, smoothing: Smoothing) -> Callable[[Array], Array]:
        return smoothing.ramp
