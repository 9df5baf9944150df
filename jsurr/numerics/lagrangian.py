"""An augmented Lagrangian for smooth inequality constraints, with optax as the inner solver."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Scalar

from jsurr.numerics.descent import Visit, descend_by, descend_by_lbfgs

# The cost and the constraints (feasible where >= 0) at some parameters, for one smoothing width.
SmoothedProblem = Callable[[Any, Scalar], tuple[Scalar, Float[Array, " m"]]]


class Round(NamedTuple):
    """The settings of each round, stacked."""

    width: Array
    penalty: Array


class History(NamedTuple):
    """After each round, stacked."""

    cost: Array
    violation: Array


class Solution(NamedTuple):
    parameters: Any
    multipliers: Float[Array, " m"]
    history: History


def augmented_lagrangian(
    problem: SmoothedProblem,
    start: Any,
    rounds: Round,
    evaluations: int,
    optimizer: optax.GradientTransformation | None = None,
) -> Solution:
    """Cost and constraints should be about 1 in size.

    A round spends a fixed number of evaluations on the optimiser, so batched fits never wait for
    one another, and then updates the multipliers.
    """

    def solve_round(state: tuple[Any, Array], settings: Round) -> tuple[tuple[Any, Array], History]:
        parameters, multipliers = state

        def pressure(constraints: Array) -> Array:
            return jnp.maximum(multipliers - settings.penalty * constraints, 0.0)

        def merit(parameters: Any) -> tuple[Scalar, tuple[Scalar, Array]]:
            cost, constraints = found = problem(parameters, settings.width)
            return cost + jnp.sum(pressure(constraints) ** 2) / (2 * settings.penalty), found

        unknown = Visit(parameters, jnp.full((), jnp.inf), (jnp.zeros(()), multipliers))
        if optimizer is None:
            best = descend_by_lbfgs(merit, unknown, evaluations)
        else:
            best = descend_by(optimizer, merit, unknown, evaluations)
        cost, constraints = best.extras
        history = History(cost, jnp.max(-constraints, initial=0.0))
        return (best.parameters, pressure(constraints)), history

    _, constraints = jax.eval_shape(problem, start, rounds.width[0])
    state, history = jax.lax.scan(solve_round, (start, jnp.zeros(constraints.shape)), rounds)
    return Solution(*state, history)
