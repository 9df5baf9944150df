"""Where and how work runs: the chosen strategy, the platform, and the memory that a map may use."""

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from typing import Any, Literal, get_args

import jax
from jax.core import eval_context
from jax.extend.core import get_opaque_trace_state

from jsurr.checks.values import as_choice

Strategy = Literal["auto", "threads", "sequential", "vmap", "shards"]

# On a CPU, the items that run side by side hold at most this many floats together.
CPU_MEMORY_FLOATS = 2**27
# An accelerator gives them this share of its memory, since estimates run low.
MEMORY_SHARE, USUAL_MEMORY = 1 / 16, 2**34

# JAX's own kind of context, so that a function under the user's `jit` is traced again too.
_STRATEGY = jax.make_user_context("auto")
_BATCHED_ITEMS = contextvars.ContextVar("batched_items", default=1)
with eval_context():
    _NOT_TRACING = get_opaque_trace_state()


def strategy(name: Strategy) -> contextlib.AbstractContextManager[None]:
    """Choose how the refits and the outputs run, within a ``with`` block and in this thread.

    Args:
        name: "threads" runs a compiled fit on each core, and "sequential" one at a time. "vmap"
            compiles one program that takes them in batches. "shards" splits them among the
            devices. "auto", the default, is threads on one CPU, batches on an accelerator, and
            shards on several devices.

    Examples:
        >>> import jsurr as js
        >>> with js.strategy("vmap"):
        ...     found = js.cross_validate(js.ResponseSurface(0), [0, 1, 2], [0, 0, 3], folds=3)
        >>> found.errors.round(9)
        Array([-1.5, -1.5,  3. ], dtype=float64)
    """
    return _STRATEGY(as_choice("strategy", name, get_args(Strategy)))


def chosen_strategy() -> Strategy:
    return _STRATEGY.value


def may_shard() -> bool:
    return chosen_strategy() in ("auto", "shards")


def is_outermost() -> bool:
    """Whether no ``jit``, ``vmap`` or ``grad`` is under way, and the user has set no mesh."""
    return get_opaque_trace_state() == _NOT_TRACING and jax.sharding.get_abstract_mesh().empty


def runs_in_steps() -> bool:
    """Whether Python calls small programs in turn, which compile sooner than one large one."""
    if chosen_strategy() == "auto":
        return is_outermost() and on_cpu() and jax.local_device_count() == 1
    return is_outermost() and chosen_strategy() in ("threads", "sequential")


def on_cpu() -> bool:
    device: Any = jax.default_device.value or jax.default_backend()  # a device, or a platform
    return getattr(device, "platform", device) == "cpu"


def memory_floats() -> int:
    """What a map may hold at a time. One that lies within a batch gets one item's share."""
    return (CPU_MEMORY_FLOATS if on_cpu() else _accelerator_floats()) // _BATCHED_ITEMS.get()


@functools.cache
def _accelerator_floats() -> int:
    memory = (jax.local_devices()[0].memory_stats() or {}).get("bytes_limit", USUAL_MEMORY)
    return int(MEMORY_SHARE * memory) // 8


@contextlib.contextmanager
def sharing_memory(items: int) -> Iterator[None]:
    token = _BATCHED_ITEMS.set(_BATCHED_ITEMS.get() * items)
    try:
        yield
    finally:
        _BATCHED_ITEMS.reset(token)


def with_these_settings(function: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """``function`` for another thread, since JAX keeps each thread's settings apart."""
    name, x64, device = chosen_strategy(), jax.enable_x64.value, jax.default_device.value

    def call(item: Any) -> Any:
        with strategy(name), jax.enable_x64(x64), jax.default_device(device):
            return function(item)

    return call
