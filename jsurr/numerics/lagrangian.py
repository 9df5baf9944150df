"""An augmented Lagrangian for smooth inequality constraints, with optax as the inner solver."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Scalar

from jsurr.numerics.trees import select

# The cost and the constraints (feasible where >= 0) at some parameters, for one smoothing width.
SmoothedProblem = Callable[[Any, Scalar], tuple[Scalar, Float[Array, " m"]]]

LBFGS_MEMORY = 5
SUFFICIENT_DECREASE = 1e-4
BACKTRACK = 0.3


class Round(NamedTuple):
    """The settings of each round, stacked."""

    width: Array
    penalty: Array


class _Descent(NamedTuple):
    parameters: Any
    merit: Scalar
    constraints: Float[Array, " m"]
    direction: Any
    slope: Scalar
    length: Scalar
    memory: Any


def augmented_lagrangian(
    problem: SmoothedProblem, start: Any, rounds: Round, evaluations: int
) -> Any:
    """The parameters after the last round. Cost and constraints should be about 1 in size.

    A round spends a fixed number of evaluations on L-BFGS with backtracking, so batched fits
    never wait for one another, and then updates the multipliers.
    """
    lbfgs = optax.scale_by_lbfgs(LBFGS_MEMORY)

    def solve_round(state: tuple[Any, Array], settings: Round) -> tuple[tuple[Any, Array], Any]:
        parameters, multipliers = state

        def pressure(constraints: Array) -> Array:
            return jnp.maximum(multipliers - settings.penalty * constraints, 0.0)

        def merit(parameters: Any) -> tuple[Scalar, Array]:
            cost, constraints = problem(parameters, settings.width)
            return cost + jnp.sum(pressure(constraints) ** 2) / (2 * settings.penalty), constraints

        def try_step(_: Any, at: _Descent) -> _Descent:
            trial = optax.tree.add_scale(at.parameters, -at.length, at.direction)
            (value, constraints), gradient = jax.value_and_grad(merit, has_aux=True)(trial)
            direction, memory = lbfgs.update(gradient, at.memory, trial)
            slope = jnp.asarray(optax.tree.vdot(gradient, direction))
            # Negative curvature can turn the direction uphill; its opposite then descends.
            moved = _Descent(trial, value, constraints, direction, slope, jnp.sign(slope), memory)
            accept = value <= at.merit - SUFFICIENT_DECREASE * at.length * at.slope
            return select(accept, moved, at._replace(length=BACKTRACK * at.length))

        zero, still = jnp.zeros(()), optax.tree.zeros_like(parameters)
        unknown = _Descent(
            parameters, zero + jnp.inf, multipliers, still, zero, zero, lbfgs.init(parameters)
        )
        final = jax.lax.fori_loop(0, evaluations, try_step, unknown)
        return (final.parameters, pressure(final.constraints)), None

    _, constraints = jax.eval_shape(problem, start, rounds.width[0])
    (parameters, _), _ = jax.lax.scan(solve_round, (start, jnp.zeros(constraints.shape)), rounds)
    return parameters
