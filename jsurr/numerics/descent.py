"""Unconstrained descents on optax, for a fixed number of evaluations."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jaxtyping import Scalar

from jsurr.trees import select

LBFGS_MEMORY = 5
SUFFICIENT_DECREASE = 1e-4
BACKTRACK = 0.3

# The value, and anything else to keep from the best point.
Objective = Callable[[Any], tuple[Scalar, Any]]


class Visit(NamedTuple):
    parameters: Any
    value: Scalar  # infinite at a start that has not been evaluated
    extras: Any


class _Line(NamedTuple):
    at: Visit
    direction: Any
    slope: Scalar
    length: Scalar
    memory: Any


def descend_by_lbfgs(objective: Objective, start: Visit, evaluations: int) -> Visit:
    """L-BFGS with backtracking, in one flat loop."""
    lbfgs = optax.scale_by_lbfgs(LBFGS_MEMORY)

    def try_step(_: Any, line: _Line) -> _Line:
        trial = optax.tree.add_scale(line.at.parameters, -line.length, line.direction)
        (value, extras), gradient = jax.value_and_grad(objective, has_aux=True)(trial)
        direction, memory = lbfgs.update(gradient, line.memory, trial)
        slope = jnp.asarray(optax.tree.vdot(gradient, direction))
        # Negative curvature can turn the direction uphill; its opposite then descends.
        moved = _Line(Visit(trial, value, extras), direction, slope, jnp.sign(slope), memory)
        accept = value <= line.at.value - SUFFICIENT_DECREASE * line.length * line.slope
        return select(accept, moved, line._replace(length=BACKTRACK * line.length))

    zero, still = jnp.zeros(()), optax.tree.zeros_like(start.parameters)
    first = _Line(start, still, zero, zero, lbfgs.init(start.parameters))
    return jax.lax.fori_loop(0, evaluations, try_step, first).at


def descend_by(
    optimizer: optax.GradientTransformation, objective: Objective, start: Visit, steps: int
) -> Visit:
    """The best point on the optimiser's own path, so that a wild one does no harm."""
    optimizer = optax.with_extra_args_support(optimizer)

    def step(_: Any, state: tuple[Visit, Any, Any]) -> tuple[Visit, Any, Any]:
        best, parameters, memory = state
        (value, extras), gradient = jax.value_and_grad(objective, has_aux=True)(parameters)
        for_line_search = {"value": value, "grad": gradient, "value_fn": lambda p: objective(p)[0]}
        updates, memory = optimizer.update(gradient, memory, parameters, **for_line_search)
        best = select(value < best.value, Visit(parameters, value, extras), best)
        return best, optax.apply_updates(parameters, updates), memory

    first = (start, start.parameters, optimizer.init(start.parameters))
    return jax.lax.fori_loop(0, steps, step, first)[0]
