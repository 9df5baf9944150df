"""Gradients of an iterative solver's result, by the implicit function theorem."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

Condition = Callable[[Array, Any, Any], Array]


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
    return solution, -jnp.linalg.solve(jacobian, drift)
