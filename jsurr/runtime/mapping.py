"""The one map over large items, such as refits and outputs. The chosen strategy says how."""

import contextlib
import contextvars
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jsurr.runtime.batching import in_batches, over_devices
from jsurr.runtime.strategies import (
    chosen_strategy,
    is_outermost,
    may_shard,
    memory_floats,
    on_cpu,
    runs_in_steps,
)
from jsurr.runtime.threads import thread_map

_PROGRESS: contextvars.ContextVar[Callable[[float], None]] = contextvars.ContextVar("progress")


class Needs(NamedTuple):
    """What a map must know of its items to run several at once."""

    floats: int  # about how many one item holds at a time
    can_thread: bool
    can_shard: bool


@contextlib.contextmanager
def reporting(progress: Callable[[float], None]) -> Iterator[None]:
    """Within it, a map that Python runs reports the share that is done."""
    token = _PROGRESS.set(progress)
    try:
        progress(0.0)
        yield
    finally:
        _PROGRESS.reset(token)


def map_items(function: Callable[..., Any], indices: Any, needs: Needs | None, *shared: Any) -> Any:
    """Stack ``function(index, *shared)``. With no ``needs``, the items run one at a time."""
    fitting = max(1, memory_floats() // needs.floats) if needs else 1
    if runs_in_steps() or (needs is None and is_outermost()):
        workers = fitting if needs and needs.can_thread else 1
        return _in_python(lambda index: function(index, *shared), indices, workers)

    # On a CPU a batch of searches waits for its slowest, and LAPACK loops over it anyway.
    batches = chosen_strategy() == "vmap" or (may_shard() and not on_cpu())

    def locally(own: jax.Array, shared: tuple) -> Any:
        return in_batches(lambda index: function(index, *shared), own, fitting if batches else 1)

    if needs and needs.can_shard:
        return over_devices(locally, jnp.asarray(indices), shared)
    return locally(jnp.asarray(indices), shared)


def _in_python(function: Callable[[Any], Any], indices: Any, workers: int) -> Any:
    """An index that repeats is run once. NumPy stacks the results, and so compiles nothing."""
    distinct, places = np.unique(indices, return_inverse=True)
    results, report = [], _PROGRESS.get(None)
    with thread_map(min(workers, len(distinct))) as mapper:
        for result in mapper(lambda index: jax.tree.map(np.asarray, function(index)), distinct):
            results.append(result)
            if report:
                report(len(results) / len(distinct))
    return jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves)[places], *results))
