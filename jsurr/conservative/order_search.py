"""A search among the local optima of a dominance fit.

They can be 50 % apart in squared error, and differ in which runs take the ranks that bind. So the
search descends again and again from disturbed orders. Its random numbers are fixed and indexed by
rank, which makes the fit a function of the present runs alone.
"""

import enum
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.conservative.baseline import Baseline
from jsurr.conservative.ordered_fit import TIGHT_PROGRESS, Optimum, OrderedFit
from jsurr.risk.orders import Order, Ranking
from jsurr.trees import select

CANDIDATES = 8
# Few runs make a move cheap, so they get more.
LEAST_MOVES, MOST_MOVES, MOVES_TIMES_RUNS = 48, 144, 4800
# Here a move takes seconds, so there are fewer.
MANY_RUNS, MOVES_FOR_MANY_RUNS = 30_000, 32
# Walking on from a slightly worse optimum escapes deceptive ones.
WANDER = 1.07
NOISE_LENGTH = 256


class _Kind(enum.IntEnum):
    GIVEN = 0
    LIFT_TO_TOP = 1  # from least squares, one of the runs that are cheapest to lift
    PROMOTE = 2  # hand a binding rank to a cheap run below it
    JOSTLE = 3  # disturb each prediction
    SHAKE = 4  # disturb the coefficients
    RESTART = 5  # disturb those of least squares


class _Move(NamedTuple):
    kind: Array
    pick: Array  # uniform on (0, 1)
    choice: Array  # 0 for the cheapest candidate
    noise: Array


def _schedule() -> _Move:
    mixed = [_Kind.PROMOTE, _Kind.JOSTLE, _Kind.SHAKE, _Kind.RESTART] * (MOST_MOVES // 4)
    kinds = np.array([_Kind.GIVEN, *[_Kind.LIFT_TO_TOP] * CANDIDATES, *mixed])
    random = np.random.default_rng(0)
    choices = np.minimum(random.geometric(0.5, len(kinds)), CANDIDATES) - 1
    choices[kinds == _Kind.LIFT_TO_TOP] = np.arange(CANDIDATES)
    sizes = np.where(kinds == _Kind.RESTART, 2.0, 10 ** random.uniform(-0.5, 0.4, len(kinds)))
    noise = sizes[:, None] * random.normal(size=(len(kinds), NOISE_LENGTH))
    picks = random.random(len(kinds))
    # The top rank matters most, yet its small multiplier would seldom get it picked.
    first_promotions = np.flatnonzero(kinds == _Kind.PROMOTE)[:3]
    picks[first_promotions], choices[first_promotions] = 0.0, np.arange(3)
    return _Move(*map(jnp.asarray, (kinds, picks, choices, noise)))


def _disturbed_scores(fit: OrderedFit, at: Optimum, move: _Move) -> Float[Array, " n"]:
    columns, kept, y, fitted, weights, _ = fit.baseline
    size, predictions = jnp.sqrt(at.cost), fit.baseline.predictions(at.change)
    ranks = jnp.zeros(len(y), int).at[at.ranking.rows].set(jnp.arange(len(y)))

    from_top = move.kind == _Kind.LIFT_TO_TOP
    shares = jnp.cumsum(at.final.duals[0])
    rank = jnp.where(from_top, 0, jnp.sum(shares < move.pick * shares[-1]))
    norms = jnp.linalg.norm(columns, axis=1)
    lifts = (y[fit.y_ranking.rows[rank]] - jnp.where(from_top, fitted, predictions)) / norms
    eligible = (weights > 0) & (from_top | (ranks > rank))
    _, cheapest = jax.lax.top_k(jnp.where(eligible, -lifts, -jnp.inf), min(CANDIDATES, len(y)))
    run = cheapest[jnp.clip(move.choice, 0, jnp.maximum(jnp.sum(eligible) - 1, 0))]
    promoted = jnp.where((jnp.arange(len(y)) == run) & eligible, 0.5 - rank, -ranks)

    # Indexed by kept column, so that a dropped term changes nothing.
    noise = size * move.noise[jnp.cumsum(kept) % NOISE_LENGTH] / jnp.sqrt(jnp.sum(kept))
    lift = jnp.maximum(lifts[run], size / 2) * columns[run] / norms[run]
    change = jnp.select([from_top, move.kind == _Kind.SHAKE], [lift, at.change + noise], noise)
    return jnp.select(
        [move.kind == _Kind.PROMOTE, move.kind == _Kind.JOSTLE],
        [promoted, predictions + size * move.noise[ranks % NOISE_LENGTH]],
        fit.baseline.predictions(change),
    )


def least_dominating_change(order: Order, baseline: Baseline, start: Float[Array, " k"]) -> Array:
    """The best that the search finds from ``start``, differentiable in the data."""
    live = OrderedFit(order, baseline, Ranking.of(baseline.y, baseline.weights))
    return live.differentiable_change(search_orders(jax.lax.stop_gradient(live), start))


def search_orders(
    fit: OrderedFit, start: Float[Array, " k"], explore: Array | bool = True
) -> Optimum:
    """Without ``explore``, the local optimum below ``start``."""
    runs, schedule = jnp.sum(fit.baseline.weights > 0), _schedule()
    moves = jnp.clip(MOVES_TIMES_RUNS // jnp.maximum(runs, 1), LEAST_MOVES, MOST_MOVES)
    moves = jnp.where(explore, jnp.where(runs > MANY_RUNS, MOVES_FOR_MANY_RUNS, moves), 0)

    def try_move(index: Array, state: tuple[Optimum, Optimum]) -> tuple[Optimum, Optimum]:
        best, walker = state
        move = jax.tree.map(lambda leaf: leaf[index], schedule)
        # One more round polishes the best, so that the descent is compiled once.
        tight = index == moves
        undisturbed = fit.baseline.predictions(jnp.where(tight & (index > 0), best.change, start))
        scores = _disturbed_scores(fit, walker, move)
        scores = jnp.where(tight | (move.kind == _Kind.GIVEN), undisturbed, scores)
        found = fit.descend(scores, WANDER * best.cost, tight)
        wins = tight | (found.cost < (1 - TIGHT_PROGRESS) * best.cost)
        return select(wins, found, best), select(found.cost < WANDER * best.cost, found, walker)

    unsolved = Optimum.unsolved(fit.y_ranking, fit.baseline.size)
    return jax.lax.fori_loop(0, moves + 1, try_move, (unsolved, unsolved))[0]
