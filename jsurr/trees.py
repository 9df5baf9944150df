"""Pytree helpers."""

import copy
import functools
from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array

Tree = TypeVar("Tree")
Answer = TypeVar("Answer")

# Walking a model in Python takes longer than a small fit, so answers for the latest are remembered.
RECENT_STRUCTURES = 256


def by_structure(question: Callable[[Any], Answer]) -> Callable[[Any], Answer]:
    """For a question about a pytree's classes and static fields. It sees 0 for each leaf."""

    @functools.lru_cache(maxsize=RECENT_STRUCTURES)
    def answer(structure: Any) -> Answer:
        return question(structure.unflatten([0] * structure.num_leaves))

    return functools.wraps(question)(lambda tree: answer(jax.tree.structure(tree)))


def select(condition: Array, if_true: Tree, if_false: Tree) -> Tree:
    return jax.tree.map(lambda one, other: jnp.where(condition, one, other), if_true, if_false)


def with_fields(module: Tree, **fields: Any) -> Tree:
    """A copy of an equinox module, with other values for static fields. No check runs again."""
    changed = copy.copy(module)
    for name, value in fields.items():
        object.__setattr__(changed, name, value)
    return changed


def map_inner(change: Callable[[Any], Any], tree: Tree, kind: type) -> Tree:
    """Apply ``change`` to the nearest nodes of this kind below the root."""

    def is_inner(node: Any) -> bool:
        return node is not tree and isinstance(node, kind)

    parts, structure = jax.tree.flatten(tree, is_leaf=is_inner)
    if not any(map(is_inner, parts)):
        return tree
    return structure.unflatten([change(part) if is_inner(part) else part for part in parts])


def is_finite(tree: Any) -> Array:
    return jnp.isfinite(sum(jnp.sum(leaf) for leaf in jax.tree.leaves(tree)))
