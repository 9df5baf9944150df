"""``vmap`` in batches that fit the device's memory, and split among several devices."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec
from jaxtyping import Array

# A CPU gains nothing from a batch that leaves its cache.
CPU_BATCH_FLOATS = 2**18
# An accelerator needs a wide batch. It gets this share of the memory, since estimates run low.
MEMORY_SHARE, USUAL_MEMORY = 1 / 16, 2**34


@functools.cache
def batch_floats() -> int:
    if jax.default_backend() == "cpu":
        return CPU_BATCH_FLOATS
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", USUAL_MEMORY)
    return int(MEMORY_SHARE * memory) // 8


def batch_size(items: int, floats_per_item: int) -> int:
    """The size of equal batches that cover ``items`` within the memory budget."""
    batches = -(-items // max(1, batch_floats() // floats_per_item))
    return -(-items // max(1, batches))


def _padded(items: Array, multiple: int) -> Array:
    padding = jnp.broadcast_to(items[-1], (-len(items) % multiple, *items.shape[1:]))
    return jnp.concatenate([items, padding])


def batched_map(function: Callable[[Array], Any], items: Array, floats_per_item: int) -> Any:
    """``vmap(function)(items)`` in bounded memory, in reverse mode too."""
    count = len(items)
    size = batch_size(count, floats_per_item)
    if size == 1:
        return jax.lax.map(jax.checkpoint(function), items)
    if size >= count:
        return jax.vmap(function)(items)
    # lax.map(batch_size=) would compile the function a second time for the last, short batch.
    batches = _padded(items, size).reshape(-1, size, *items.shape[1:])
    results = jax.lax.map(jax.checkpoint(jax.vmap(function)), batches)
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2)[:count], results)


def sharded_map(
    function: Callable[..., Any], items: Array, floats_per_item: int, *shared: Any
) -> Any:
    """``batched_map`` of ``function(item, *shared)``, split among the mesh's devices.

    JAX cannot differentiate in a value that ``function`` closes over, hence ``shared``.
    """

    def locally(own: Array, shared: tuple) -> Any:
        return batched_map(lambda item: function(item, *shared), own, floats_per_item)

    # Within shard_map no axis is automatic any more, so an inner map stays on its device.
    mesh = jax.sharding.get_abstract_mesh()
    devices = math.prod(mesh.shape[axis] for axis in mesh.auto_axes)
    if devices == 1 or 2 * len(items) <= devices or len(items) * floats_per_item < CPU_BATCH_FLOATS:
        return locally(items, shared)
    results = jax.shard_map(
        locally,
        in_specs=(PartitionSpec(mesh.auto_axes), PartitionSpec()),
        out_specs=PartitionSpec(mesh.auto_axes),
        axis_names=frozenset(mesh.auto_axes),
        check_vma=False,
    )(_padded(items, devices), shared)

    def gathered(leaf: Array) -> Array:
        if leaf.size == 0:  # gathering an empty array crashes XLA in JAX 0.11
            return jnp.zeros((len(items), *leaf.shape[1:]), leaf.dtype)
        return jax.lax.with_sharding_constraint(leaf, PartitionSpec())[: len(items)]

    return jax.tree.map(gathered, results)
