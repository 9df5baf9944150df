"""Pytree helpers for solvers' states."""

from typing import TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

Tree = TypeVar("Tree")


def select(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), if_true, if_false)
