"""Gradients of an iterative solver's result, by the implicit function theorem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsurr.runtime.lapack import solve_square

Condition = Callable[[Array, Any, Any], Array]

# An active constraint acts as a spring. This one is rigid to 8 digits and leaves 8 for the solve.
MAX_STIFFNESS = 1e8
# Holds still a direction that changes nothing. It is above the springs' rounding.
FLAT_RIDGE = 1e-6


def implicit_solution(condition: Condition, solution: Array, data: Any, frozen: Any) -> Array:
    """``solution``, differentiable in ``data`` as a root of ``condition(solution, data, frozen)``.

    Nothing is traced or computed unless a derivative is asked for.
    """
    solution, frozen = jax.lax.stop_gradient((solution, frozen))
    return _solution(condition, solution, data, frozen)


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def _solution(condition: Condition, solution: Array, data: Any, frozen: Any) -> Array:
    return solution


@_solution.defjvp
def _solution_tangent(condition: Condition, primals: Any, tangents: Any) -> tuple[Array, Array]:
    _, data, frozen = primals
    solution = _solution(condition, *primals)
    jacobian = jax.jacfwd(condition)(solution, data, frozen)
    _, drift = jax.jvp(lambda data: condition(solution, data, frozen), (data,), (tangents[1],))
    return solution, -solve_square(jacobian, drift)


def constrained_solution(
    problem: Callable[[Array, Any, Any], tuple[Array, Array]],
    solution: Array,
    data: Any,
    frozen: Any,
    multipliers: Array,
    stiffness: Array,
) -> Array:
    """The same for a minimum of ``cost, constraints = problem(solution, data, frozen)``.

    Each constraint, feasible where it is at least 0, acts as a spring under its multiplier.
    """

    def stationarity(point: Array, data: Any, held: tuple[Any, Array, Array]) -> Array:
        frozen, multipliers, stiffness = held
        (_, constraints), pull_back = jax.vjp(lambda point: problem(point, data, frozen), point)
        stretch = constraints - jax.lax.stop_gradient(constraints)
        forces = jnp.minimum(stiffness, MAX_STIFFNESS) * stretch - multipliers
        return pull_back((jnp.ones(()), forces))[0] + FLAT_RIDGE * point

    return implicit_solution(stationarity, solution, data, (frozen, multipliers, stiffness))
