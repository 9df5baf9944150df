"""Lawson and Hanson's active-set method, for a few unknowns."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsurr.runtime.lapack import solve_square

# An unknown joins the support only if it lowers the cost by more than rounding.
LEAST_PULL = 1e-12


class _State(NamedTuple):
    point: Float[Array, " k"]
    support: Bool[Array, " k"]
    steps_left: Array


def non_negative_solve(matrix: Float[Array, "k k"], target: Float[Array, " k"]) -> Array:
    """Minimise ``v' matrix v / 2 - target . v`` over ``v >= 0``. Both are about 1 in size."""

    def on_support(matrix: Array, target: Array, support: Array) -> Array:
        system = jnp.where(jnp.outer(support, support), matrix, jnp.eye(len(target)))
        return solve_square(system, jnp.where(support, target, 0.0))

    fixed_matrix, fixed_target = jax.lax.stop_gradient((matrix, target))

    def advance(state: _State) -> _State:
        goal = on_support(fixed_matrix, fixed_target, state.support)
        room = jnp.where(state.support & (goal < 0), state.point / (state.point - goal), 1.0)
        point, blocked = state.point + jnp.min(room) * (goal - state.point), jnp.min(room) < 1
        pull = jnp.where(state.support, 0.0, fixed_target - fixed_matrix @ point)
        done = ~blocked & (jnp.max(pull) <= LEAST_PULL)
        changed = jnp.where(blocked, jnp.argmin(room), jnp.argmax(pull))
        support = jnp.where(done, state.support, state.support.at[changed].set(~blocked))
        return _State(point, support, jnp.where(done, 0, state.steps_left - 1))

    first = _State(
        jnp.zeros(len(target)), jnp.zeros(len(target), bool), jnp.asarray(10 * len(target))
    )
    last = jax.lax.while_loop(lambda state: state.steps_left > 0, advance, first)
    return jnp.maximum(on_support(matrix, target, last.support), 0.0)
