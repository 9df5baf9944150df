"""One primal-dual interior point for quantile regression and for least squares under bounds."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.numerics.implicit import MAX_STIFFNESS, implicit_solution
from jsurr.runtime.lapack import cholesky, solve_cholesky
from jsurr.trees import select

# The duality gap, on a problem scaled to 1, below which the normal equations lose their digits.
TIGHT_GAP = 1e-12
MAX_ITERATIONS = 80
START_SLACK, START_GAP = 0.5, 3.0
STEP_TO_BOUNDARY = 0.995
# Keeps the normal equations definite along directions that no row constrains.
RELATIVE_RIDGE = 1e-15


class HingeProblem(NamedTuple):
    """Minimise ``curvature |z|^2 / 2 + slope . z + sum_i prices_i max(bounds_i - rows_i . z, 0)``.

    A price above the row's multiplier makes it a hard constraint, and a price of 0 removes the
    row. The solution and the sum of the multipliers should be about 1 in size.
    """

    curvature: Float[Array, " k"]
    slope: Float[Array, " k"]
    rows: Float[Array, "n k"]
    bounds: Float[Array, " n"]
    prices: Float[Array, " n"]


class Iterate(NamedTuple):
    point: Float[Array, " k"]
    slacks: Float[Array, "2 n"]  # each row's surplus, and its shortfall
    duals: Float[Array, "2 n"]  # its multiplier, and what is left of its price; 0 if removed

    @property
    def gap(self) -> Scalar:
        return jnp.sum(self.slacks * self.duals)

    @property
    def inverse_duals(self) -> Float[Array, "2 n"]:
        return jnp.where(self.duals > 0, 1 / self.duals, 0.0)

    @property
    def stiffness(self) -> Float[Array, " n"]:
        """How fast each multiplier grows as its row is pushed."""
        give = self.slacks * self.inverse_duals
        return jnp.where(self.duals[0] > 0, 1 / (give[0] + give[1]), 0.0)

    def moved(self, step: "Iterate", fraction: float) -> "Iterate":
        shrinkage = jnp.maximum(-step.slacks / self.slacks, -step.duals * self.inverse_duals)
        length = fraction / jnp.maximum(fraction, jnp.max(shrinkage))
        return jax.tree.map(lambda value, change: value + length * change, self, step)


def _mehrotra_step(problem: HingeProblem, at: Iterate, pairs: Scalar) -> Iterate:
    rows, stiffness, inverse_duals = problem.rows, at.stiffness, at.inverse_duals
    normal = (rows.T * stiffness[None]) @ rows
    ridge = problem.curvature + RELATIVE_RIDGE * jnp.trace(normal)
    factor = cholesky(normal + jnp.diag(ridge))
    gradient = problem.curvature * at.point + problem.slope
    shortfall = problem.bounds - rows @ at.point

    def newton(targets: Float[Array, "2 n"]) -> Iterate:
        """The step that takes each product of slack and dual to its target."""
        ratios = targets * inverse_duals
        pull = stiffness * (shortfall + ratios[0] - ratios[1])
        point = solve_cholesky(factor, (at.duals[0] + pull) @ rows - gradient)
        multipliers = pull - stiffness * (rows @ point)
        duals = jnp.stack([multipliers, -multipliers])
        return Iterate(point, ratios - at.slacks * (at.duals + duals) * inverse_duals, duals)

    predictor = newton(jnp.zeros_like(at.slacks))
    centre = (at.moved(predictor, 1.0).gap / at.gap) ** 3 * at.gap / pairs
    return at.moved(newton(centre - predictor.slacks * predictor.duals), STEP_TO_BOUNDARY)


def _start(problem: HingeProblem, count: Scalar) -> Iterate:
    shortfall = jnp.maximum(problem.bounds, 0.0) + START_SLACK
    surplus = shortfall - problem.bounds
    multipliers = jnp.minimum(problem.prices / 2, START_GAP / (count * surplus))
    unspent = problem.prices - multipliers
    # Hard constraints have high prices. A centred start then halves the iterations of a feasible
    # one; for a linear programme it is the other way round.
    centred = surplus * jnp.where(unspent > 0, multipliers / unspent, 1.0)
    shortfall = jnp.where(jnp.all(problem.curvature > 0), centred, shortfall)
    slacks, duals = jnp.stack([surplus, shortfall]), jnp.stack([multipliers, unspent])
    return Iterate(jnp.zeros_like(problem.slope), slacks, duals)


def solve_hinge(
    problem: HingeProblem, tolerance: Callable[[Array], Any] = lambda point: TIGHT_GAP
) -> Iterate:
    """Mehrotra's method, until the gap is within the tolerance for the current point.

    Removed rows have no effect on any iterate.
    """
    problem = jax.lax.stop_gradient(problem)
    count = jnp.sum(problem.prices > 0, dtype=float)

    def advance(state: tuple[Iterate, Scalar]) -> tuple[Iterate, Scalar]:
        current, iterations = state
        proposal = _mehrotra_step(problem, current, 2 * count)
        sound = jnp.isfinite(proposal.gap)
        return select(sound, proposal, current), jnp.where(sound, iterations + 1, MAX_ITERATIONS)

    def unfinished(state: tuple[Iterate, Scalar]) -> Array:
        current, iterations = state
        return (current.gap > tolerance(current.point)) & (iterations < MAX_ITERATIONS)

    return jax.lax.while_loop(unfinished, advance, (_start(problem, count), jnp.asarray(0)))[0]


def _stationarity(point: Array, problem: HingeProblem, final: Iterate) -> Array:
    """The optimality condition, with the multipliers linearised about the final iterate."""
    stiffness = jnp.minimum(final.stiffness, MAX_STIFFNESS)
    shortfall = problem.bounds - problem.rows @ point
    paying = final.stiffness * final.slacks[1] * final.inverse_duals[1]
    drift = stiffness * shortfall + paying * problem.prices
    multipliers = final.duals[0] + (drift - jax.lax.stop_gradient(drift))
    curvature = problem.curvature + RELATIVE_RIDGE * jnp.max(stiffness)
    return curvature * point + problem.slope - multipliers @ problem.rows


def differentiable_point(problem: HingeProblem, final: Iterate) -> Float[Array, " k"]:
    """The point of a tightly solved problem, with its derivative with respect to the problem."""
    return implicit_solution(_stationarity, final.point, problem, final)
