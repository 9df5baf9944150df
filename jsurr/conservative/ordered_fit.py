"""The exact finish of a dominance fit, down to a local optimum.

For a fixed order of the predictions, dominance is linear and the fit is a convex quadratic
programme. Solving it and sorting again never raises the error.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.baseline import Baseline
from jsurr.numerics.interior_point import (
    TIGHT_GAP,
    HingeProblem,
    Iterate,
    differentiable_point,
    solve_hinge,
)
from jsurr.risk.orders import Order, Ranking

# Rough solves are enough to compare local optima. The gap allowed is a share of the cost, plus a
# share of its lag behind the cost to beat.
ROUGH_GAP, LAG_GAP = 2e-3, 0.15
ROUGH_PROGRESS, TIGHT_PROGRESS = 5e-3, 1e-7
# A descent is dropped when this many more steps like its last would not reach the cost to beat.
PATIENCE = 2
MAX_DESCENT = 25
# Keeps the programme's scale positive when least squares already dominates.
LEAST_SHORTFALL = 1e-6


class Optimum(NamedTuple):
    cost: Scalar
    ranking: Ranking
    final: Iterate
    scale: Scalar

    @classmethod
    def unsolved(cls, ranking: Ranking, terms: int) -> "Optimum":
        pairs = jnp.zeros((2, len(ranking.rows)))
        return cls(
            jnp.full((), jnp.inf), ranking, Iterate(jnp.zeros(terms), pairs, pairs), jnp.ones(())
        )

    @property
    def change(self) -> Float[Array, " k"]:
        return self.scale * self.final.point


class _Descent(NamedTuple):
    latest: Optimum
    scores: Float[Array, " n"]
    progress: Scalar
    steps: Scalar


class OrderedFit(NamedTuple):
    order: Order
    baseline: Baseline
    y_ranking: Ranking

    def programme(self, ranking: Ranking) -> tuple[HingeProblem, Scalar]:
        """The least change that dominates in this order, and the unit that it is measured in."""
        features = jnp.column_stack([self.baseline.fitted, self.baseline.columns])
        rows, bounds, counts = self.order.constraints(
            features, ranking, self.baseline.y, self.y_ranking
        )
        rows, bounds = rows[:, 1:], bounds - rows[:, 0]
        shortfalls = jnp.where(counts, jnp.maximum(bounds, LEAST_SHORTFALL), 0.0)
        scale = jax.lax.stop_gradient(jnp.max(shortfalls / jnp.linalg.norm(rows, axis=1)))
        # The multipliers sum to the mean lift, which the plain repairing shift bounds.
        prices = jnp.where(counts, 2 * jnp.max(shortfalls) / scale, 0.0)
        ones = jnp.ones(rows.shape[1])
        return HingeProblem(ones, 0 * ones, rows, bounds / scale, prices), scale

    def descend(self, scores: Float[Array, " n"], to_beat: Scalar, tight: Array) -> Optimum:
        """Start from the order of ``scores``."""
        least_progress = jnp.where(tight, TIGHT_PROGRESS, ROUGH_PROGRESS)

        def sort_and_solve(descent: _Descent) -> _Descent:
            ranking = Ranking.of(descent.scores, self.baseline.weights)
            problem, scale = self.programme(ranking)

            def tolerance(point: Array) -> Scalar:
                lag = jnp.maximum(point @ point - to_beat / scale**2, 0.0)
                return jnp.where(tight, TIGHT_GAP, ROUGH_GAP * (point @ point) + LAG_GAP * lag)

            final = solve_hinge(problem, tolerance)
            latest = Optimum(scale**2 * (final.point @ final.point), ranking, final, scale)
            scores = self.baseline.predictions(latest.change)
            return _Descent(latest, scores, descent.latest.cost - latest.cost, descent.steps + 1)

        def promising(descent: _Descent) -> Array:
            cost, progress = descent.latest.cost, descent.progress
            hopeful = tight | (cost - PATIENCE * progress < to_beat)
            moving = hopeful & (progress > least_progress * cost) & (descent.steps < MAX_DESCENT)
            return (descent.steps == 0) | moving

        first = _Descent(
            Optimum.unsolved(self.y_ranking, self.baseline.size),
            scores,
            jnp.zeros(()),
            jnp.asarray(0),
        )
        return jax.lax.while_loop(promising, sort_and_solve, first).latest

    def differentiable_change(self, optimum: Optimum) -> Float[Array, " k"]:
        ranking = Ranking.in_order(optimum.ranking.rows, self.baseline.weights)
        problem, scale = self.programme(ranking)
        return scale * differentiable_point(problem, optimum.final)
