"""The exact finish of a dominance fit: a search over the order of the predictions.

For a fixed order, dominance is linear and the fit is a convex quadratic programme. Solving it and
sorting again descends to a local optimum. Those can be 50 % apart in squared error, mostly over
which run takes a high rank, so the search restarts from moves that hand such ranks to other runs.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.baseline import Baseline
from jsurr.numerics.interior_point import (
    TIGHT_GAP,
    HingeProblem,
    Iterate,
    differentiable_point,
    solve_hinge,
)
from jsurr.numerics.trees import select
from jsurr.risk.orders import Order, Ranking

MOVES = 44
# The first moves try each of the runs that are cheapest to lift to the top.
TOP_CANDIDATES = 8
# Rough solves are enough to compare local optima; only the winner is solved tightly.
# The gap allowed is a share of the cost, plus a share of its lag behind the best.
ROUGH_GAP, LAG_GAP = 1e-3, 0.05
ROUGH_PROGRESS, TIGHT_PROGRESS = 2e-3, 1e-7
# A descent is dropped when this many more steps like its last would not beat the best.
PATIENCE = 2
MAX_DESCENT = 25
# Keeps the programme's scale positive when least squares already dominates.
LEAST_SHORTFALL = 1e-6


class _Optimum(NamedTuple):
    cost: Scalar
    ranking: Ranking
    final: Iterate
    scale: Scalar

    @property
    def change(self) -> Float[Array, " k"]:
        return self.scale * self.final.point


class _Descent(NamedTuple):
    latest: _Optimum
    progress: Scalar
    steps: Scalar


class _Search(NamedTuple):
    order: Order
    baseline: Baseline
    y_ranking: Ranking

    def programme(self, ranking: Ranking) -> tuple[HingeProblem, Scalar]:
        """The least change that dominates in this order, and the unit that it is measured in."""
        columns, kept, y, fitted, _, _ = self.baseline
        features = jnp.column_stack([fitted, columns])
        rows, bounds = self.order.constraints(features, ranking, y, self.y_ranking)
        rows, bounds, present = rows[:, 1:], bounds - rows[:, 0], self.y_ranking.weights > 0
        shortfalls = jnp.where(present, jnp.maximum(bounds, LEAST_SHORTFALL), 0.0)
        scale = jax.lax.stop_gradient(jnp.max(shortfalls / jnp.linalg.norm(rows, axis=1)))
        # The multipliers sum to the mean lift, which the plain repairing shift bounds.
        prices = jnp.where(present, 2 * jnp.max(shortfalls) / scale, 0.0)
        ones = jnp.ones(len(kept))
        return HingeProblem(ones, 0 * ones, rows, bounds / scale, prices), scale

    def descend(self, start: Array, best: _Optimum, tight: Array) -> _Optimum:
        least_progress = jnp.where(tight, TIGHT_PROGRESS, ROUGH_PROGRESS)

        def sort_and_solve(descent: _Descent) -> _Descent:
            predictions = self.baseline.predictions(descent.latest.change)
            ranking = Ranking.of(predictions, self.baseline.weights)
            problem, scale = self.programme(ranking)

            def tolerance(point: Array) -> Scalar:
                lag = jnp.maximum(point @ point - best.cost / scale**2, 0.0)
                return jnp.where(tight, TIGHT_GAP, ROUGH_GAP * (point @ point) + LAG_GAP * lag)

            final = solve_hinge(problem, tolerance)
            cost = scale**2 * (final.point @ final.point)
            latest = _Optimum(cost, ranking, final, scale)
            return _Descent(latest, descent.latest.cost - cost, descent.steps + 1)

        def promising(descent: _Descent) -> Array:
            cost, progress = descent.latest.cost, descent.progress
            hopeful = tight | (cost - PATIENCE * progress < best.cost)
            moving = hopeful & (progress > least_progress * cost) & (descent.steps < MAX_DESCENT)
            return (descent.steps == 0) | moving

        infinity = jnp.full((), jnp.inf)
        unsolved = _Optimum(infinity, best.ranking, best.final._replace(point=start), jnp.ones(()))
        first = _Descent(unsolved, infinity, jnp.asarray(0))
        found = jax.lax.while_loop(promising, sort_and_solve, first).latest
        wins = tight | (found.cost < (1 - TIGHT_PROGRESS) * best.cost)
        return select(wins, found, best)

    def promotion(self, best: _Optimum, from_top: Array, pick: Scalar, choice: Scalar) -> Array:
        """Release a binding rank, and lift the ``choice``-th cheapest run below it to that rank."""
        columns, _, y, _, weights, _ = self.baseline
        multipliers = jnp.where(from_top, 0.0, best.final.duals[0])
        shares = jnp.cumsum(multipliers)
        rank = jnp.sum(shares < pick * shares[-1])
        released = best.scale * multipliers[rank] * self.programme(best.ranking)[0].rows[rank]
        base = jnp.where(from_top, 0.0, best.change - released)
        lifts = y[self.y_ranking.rows[rank]] - self.baseline.predictions(base)
        norms = jnp.linalg.norm(columns, axis=1)
        above = jnp.zeros(len(y), bool).at[best.ranking.rows].set(jnp.arange(len(y)) <= rank)
        eligible = (weights > 0) & (from_top | ~above)
        ease, runs = jax.lax.top_k(
            jnp.where(eligible, -lifts / norms, -jnp.inf), min(TOP_CANDIDATES, len(y))
        )
        choice = jnp.minimum(choice, jnp.sum(eligible) - 1)
        size = jnp.maximum(-ease[choice], jnp.where(from_top, jnp.sqrt(best.cost) / 2, 0.0))
        run = runs[choice]
        return jnp.where(jnp.any(eligible), base + size * columns[run] / norms[run], base)


class _Move(NamedTuple):
    """Where a descent starts: a sum of these parts."""

    given: Array
    promotion: Array
    best: Array
    noise: Array
    from_top: Array
    pick: Array
    choice: Array
    tight: Array


def _moves(kept: Array) -> _Move:
    """A fixed schedule, so that the fit is a function of the data alone."""
    random = np.random.default_rng(0)
    mixed = np.resize(["promote", "shake", "promote", "restart"], MOVES - TOP_CANDIDATES - 2)
    kinds = np.array(["given", *["top"] * TOP_CANDIDATES, *mixed, "polish"])
    choices = np.minimum(random.geometric(0.35, MOVES), TOP_CANDIDATES) - 1
    choices[kinds == "top"] = np.arange(TOP_CANDIDATES)
    sizes = np.select(
        [kinds == "shake", kinds == "restart"], [10 ** random.uniform(-0.5, 0.5, MOVES), 2.0]
    )
    picks = random.random(MOVES)
    # Indexed by kept column, so that a dropped term changes nothing.
    noise = jnp.asarray(random.normal(size=(len(kept), MOVES)) * sizes)[jnp.cumsum(kept) - 1]
    return _Move(
        given=jnp.asarray(kinds == "given"),
        promotion=jnp.asarray(np.isin(kinds, ["top", "promote"])),
        best=jnp.asarray(np.isin(kinds, ["shake", "polish"])),
        noise=noise.T * kept[None] / jnp.sqrt(jnp.sum(kept)),
        from_top=jnp.asarray(kinds == "top"),
        pick=jnp.asarray(picks),
        choice=jnp.asarray(choices),
        tight=jnp.asarray(kinds == "polish"),
    )


def exact_change(
    order: Order, baseline: Baseline, y_ranking: Ranking, start: Float[Array, " k"]
) -> Float[Array, " k"]:
    """The least dominating change that the search finds, differentiable in the data."""
    live = _Search(order, baseline, y_ranking)
    search = jax.lax.stop_gradient(live)

    def try_move(best: _Optimum, move: _Move) -> tuple[_Optimum, None]:
        point = jax.lax.cond(
            move.promotion,
            lambda: search.promotion(best, move.from_top, move.pick, move.choice),
            lambda: move.best * best.change + move.noise * jnp.linalg.norm(best.change),
        )
        return search.descend(jnp.where(move.given, start, point), best, move.tight), None

    empty = jnp.zeros((2, len(baseline.y)))
    nothing = Iterate(jnp.zeros_like(start), empty, empty)
    best = _Optimum(jnp.full((), jnp.inf), search.y_ranking, nothing, jnp.ones(()))
    best, _ = jax.lax.scan(try_move, best, _moves(baseline.kept))
    problem, scale = live.programme(Ranking.in_order(best.ranking.rows, baseline.weights))
    return scale * differentiable_point(problem, best.final)
