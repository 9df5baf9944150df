"""``vmap`` in batches that fit the device's memory."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array

# A CPU gains nothing from a batch that leaves its cache; an accelerator needs a wide one.
CPU_BATCH_FLOATS = 2**18
ACCELERATOR_BATCH_FLOATS = 2**27


def batch_size(items: int, floats_per_item: int) -> int:
    """The size of equal batches that cover ``items`` within the memory budget."""
    budget = CPU_BATCH_FLOATS if jax.default_backend() == "cpu" else ACCELERATOR_BATCH_FLOATS
    batches = -(-items // max(1, budget // floats_per_item))
    return -(-items // max(1, batches))


def batched_map(function: Callable[[Array], Any], items: Array, floats_per_item: int) -> Any:
    """``vmap(function)(items)`` in bounded memory, in reverse mode too."""
    count = len(items)
    size = batch_size(count, floats_per_item)
    if size == 1:
        return jax.lax.map(jax.checkpoint(function), items)
    if size >= count:
        return jax.vmap(function)(items)
    # lax.map(batch_size=) would compile the function a second time for the last, short batch.
    padding = jnp.broadcast_to(items[-1], (-count % size, *items.shape[1:]))
    batches = jnp.concatenate([items, padding]).reshape(-1, size, *items.shape[1:])
    results = jax.lax.map(jax.checkpoint(jax.vmap(function)), batches)
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2)[:count], results)
