"""The exact finish of a dominance fit whose model is not linear.

Each step solves the linearised fit, damped as Levenberg and Marquardt do. The repairing shift makes
any point feasible, so the squared error after that shift decides whether a step is taken.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.nonlinear import Nonlinear
from jsurr.conservative.order_search import search_orders
from jsurr.conservative.ordered_fit import Optimum, OrderedFit
from jsurr.numerics.implicit import constrained_solution
from jsurr.risk.orders import Order, Ranking
from jsurr.trees import select

# The first step of each descent searches the orders, with this damping. The descents start from
# the smoothed fit, from least squares, and then from the best so far.
EXPLORING_DAMPINGS = (1e-3, 1e-3, 1e-6, 0.3)
LEAST_DAMPING, MOST_DAMPING = 1e-9, 1e5
MAX_STEPS = 30
SMALL_STEP = 1e-7
# A step that costs no more than rounding is taken: the cost is flat near its minimum.
ROUNDING = 1e-12


class _Point(NamedTuple):
    change: Float[Array, " k"]
    cost: Scalar
    programme: Optimum  # the last one solved, whose multipliers give the gradients


class _Descent(NamedTuple):
    at: _Point
    damping: Scalar
    stride: Scalar
    steps: Scalar


def least_dominating_curve(order: Order, live: Nonlinear, start: Float[Array, " k"]) -> Array:
    """The best change that the search finds, differentiable in the data."""
    order, family = jax.lax.stop_gradient((order, live))
    y_ranking = Ranking.of(family.y, family.weights)

    def repaired(change: Array) -> tuple[Array, Scalar]:
        lift = order.least_shift(family.predictions(change), family.y, family.weights)
        change = change.at[0].add(lift)
        return change, jnp.nan_to_num(family.cost(change), nan=jnp.inf, posinf=jnp.inf)

    def advance(descent: _Descent) -> _Descent:
        at, exploring = descent.at, descent.steps == 0
        baseline, step, whitener = family.linearised(at.change, descent.damping)
        found = search_orders(OrderedFit(order, baseline, y_ranking), -step, exploring)
        move = whitener @ (step + found.change)
        change, cost = repaired(at.change + move)
        # A new order may pay only after a few more steps.
        taken = (cost < at.cost * (1 + ROUNDING)) | (exploring & jnp.isfinite(cost))
        at = select(taken, _Point(change, cost, found), at._replace(programme=found))
        damping = jnp.where(taken, descent.damping / 5, jnp.maximum(10 * descent.damping, 1e-3))
        stride = jnp.nan_to_num(jnp.linalg.norm(move), nan=1.0)
        return _Descent(at, jnp.maximum(damping, LEAST_DAMPING), stride, descent.steps + 1)

    def unfinished(descent: _Descent) -> Array:
        moving = (descent.stride > SMALL_STEP) & (descent.damping < MOST_DAMPING)
        return moving & (descent.steps < MAX_STEPS)

    def descend(best: _Point, round: tuple[Array, Scalar]) -> tuple[_Point, None]:
        index, damping = round
        origin = jnp.select([index == 0, index == 1], [start, 0 * start], best.change)
        first = _Descent(
            _Point(*repaired(origin), best.programme), damping, jnp.ones(()), 0 * index
        )
        found = jax.lax.while_loop(unfinished, advance, first).at
        return select(found.cost < best.cost * (1 + ROUNDING), found, best), None

    unsolved = Optimum.unsolved(y_ranking, family.size)
    rounds = (jnp.arange(len(EXPLORING_DAMPINGS)), jnp.array(EXPLORING_DAMPINGS))
    best, _ = jax.lax.scan(descend, _Point(*repaired(jnp.zeros(family.size)), unsolved), rounds)

    def problem(change: Array, data: tuple[Order, Nonlinear], rows: Array) -> tuple[Scalar, Array]:
        order, family = data
        ranking, y_ranking = (
            Ranking.in_order(rows, family.weights),
            Ranking.of(family.y, family.weights),
        )
        sums, bounds, _ = order.constraints(
            family.predictions(change)[:, None], ranking, family.y, y_ranking
        )
        return family.cost(change), sums[:, 0] - bounds

    _, ranking, final, scale = best.programme
    multipliers = scale * final.duals[0]
    return constrained_solution(
        problem, best.change, (order, live), ranking.rows, multipliers, final.stiffness
    )
