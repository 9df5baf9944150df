"""``vmap`` in batches that fit the device's memory, and split among several devices."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec
from jaxtyping import Array

from jsurr.runtime.strategies import may_shard, memory_floats, on_cpu, sharing_memory

# A CPU gains nothing from a batch of small items that leaves its cache.
CPU_BATCH_FLOATS = 2**18


def batch_floats() -> int:
    return min(CPU_BATCH_FLOATS, memory_floats()) if on_cpu() else memory_floats()


def batched_map(function: Callable[[Array], Any], items: Array, floats_per_item: int) -> Any:
    """``vmap(function)(items)`` for small items, such as points, in bounded memory."""
    return in_batches(function, items, batch_floats() // floats_per_item)


def sharded_map(
    function: Callable[..., Any], items: Array, floats_per_item: int, *shared: Any
) -> Any:
    """``batched_map`` of ``function(item, *shared)``, split among the devices if it is large."""

    def locally(own: Array, shared: tuple) -> Any:
        return batched_map(lambda item: function(item, *shared), own, floats_per_item)

    if len(items) * floats_per_item < CPU_BATCH_FLOATS:
        return locally(items, shared)
    return over_devices(locally, items, shared)


def in_batches(function: Callable[[Array], Any], items: Array, largest: int) -> Any:
    """``vmap(function)(items)`` in equal batches, which bound reverse mode's memory too."""
    count = len(items)
    size = math.ceil(count / max(1, math.ceil(count / max(1, largest))))
    if size == 1:
        return jax.lax.map(jax.checkpoint(function), items)
    with sharing_memory(max(1, size)):
        if size == count:
            return jax.vmap(function)(items)
        # lax.map(batch_size=) would compile the function a second time for the last, short batch.
        batches = _padded(items, size).reshape(-1, size, *items.shape[1:])
        results = jax.lax.map(jax.checkpoint(jax.vmap(function)), batches)
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2)[:count], results)


def over_devices(locally: Callable[[Array, tuple], Any], items: Array, shared: tuple) -> Any:
    """``locally(items, shared)``, with a part of the items on each of the mesh's devices.

    JAX cannot differentiate in a value that ``locally`` closes over, hence ``shared``.
    """
    # Within shard_map no axis is automatic any more, so an inner map stays on its device.
    mesh = jax.sharding.get_abstract_mesh()
    devices = math.prod(mesh.shape[axis] for axis in mesh.auto_axes)
    if devices == 1 or 2 * len(items) <= devices or not may_shard():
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


def _padded(items: Array, multiple: int) -> Array:
    padding = jnp.broadcast_to(items[-1], (-len(items) % multiple, *items.shape[1:]))
    return jnp.concatenate([items, padding])
