"""The root of an increasing function, by bisection."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsurr.numerics.implicit import implicit_solution

# Enough to narrow a bracket 1,500 wide to rounding.
HALVINGS = 64


def increasing_root(
    function: Callable[[Array, Any], Array], data: Any, low: Any, high: Any
) -> Array:
    """The scalar at which ``function(root, data)`` crosses 0, differentiable in ``data``."""
    fixed = jax.lax.stop_gradient(data)

    def halve(step: Array, root: Array) -> Array:
        stride = (high - low) * 0.5 ** (step + 2.0)
        return root + jnp.where(function(root, fixed) < 0, stride, -stride)

    root = jax.lax.fori_loop(0, HALVINGS, halve, jnp.asarray((low + high) / 2, float))

    def condition(roots: Array, data: Any, _: None) -> Array:
        return function(roots[0], data)[None]

    return implicit_solution(condition, root[None], data, None)[0]
