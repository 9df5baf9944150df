"""Many fits of one model: in threads on a CPU, and otherwise under ``vmap``."""

import contextlib
import contextvars
import functools
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import threadpoolctl

from jsurr.core.model import Model
from jsurr.data.runs import Runs
from jsurr.runtime.batching import CPU_BATCH_FLOATS, batched_map, sharded_map
from jsurr.runtime.compiling import fingerprint, on_one_cpu

# The fits that run side by side hold at most this many floats together.
THREAD_FLOATS = 2**27

_LIMITING = threading.Lock()
_PROGRESS: contextvars.ContextVar[Callable[[float], None]] = contextvars.ContextVar("progress")


@contextlib.contextmanager
def reporting(progress: Callable[[float], None]) -> Iterator[None]:
    """Within it, fits that run one by one report the share that is done."""
    token = _PROGRESS.set(progress)
    try:
        progress(0.0)
        yield
    finally:
        _PROGRESS.reset(token)


def map_fits(
    function: Callable[..., Any],
    indices: np.ndarray,
    model: Model,
    runs: Runs,
    *shared: Any,
    threaded: bool = True,
) -> Any:
    """Stack ``function(index, model, runs, *shared)``, each of which is about one fit."""
    floats, shared = model.workspace(*runs.x.shape), (model, runs, *shared)
    if not on_one_cpu():
        # On a CPU a batch of searches waits for its slowest, and LAPACK loops over it anyway.
        floats = max(floats, CPU_BATCH_FLOATS) if jax.default_backend() == "cpu" else floats
        if not model.can_shard:
            return batched_map(lambda index: function(index, *shared), jnp.asarray(indices), floats)
        return sharded_map(function, jnp.asarray(indices), floats, *shared)

    distinct, places = np.unique(indices, return_inverse=True)
    threaded = threaded and _is_built_in(model)
    workers = min(_cores(), len(distinct), THREAD_FLOATS // floats) if threaded else 1
    results, report = [], _PROGRESS.get(None)
    with _mapper(workers) as mapper:
        for result in mapper(lambda index: _on_host(function(index, *shared)), distinct):
            results.append(result)
            if report:
                report(len(results) / len(distinct))
    return stacked([results[place] for place in places])


def side_by_side(
    jobs: Sequence[Callable[[], Any]], model: Model, on_exit: Callable[[], None]
) -> list[Any]:
    """The jobs' results. One can then compile or compute while another is traced."""
    threaded = on_one_cpu() and _is_built_in(model)
    with _mapper(min(_cores(), len(jobs)) if threaded else 1) as mapper:
        try:
            return list(mapper(lambda job: job(), jobs))
        finally:
            on_exit()


def _is_built_in(model: Model) -> bool:
    """A user's model may make batched LAPACK calls, and two of those at once can hang."""
    return fingerprint(jax.tree.structure(model)) is not None


def stacked(trees: list[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves), *trees)


def _on_host(tree: Any) -> Any:
    return jax.tree.map(np.asarray, tree)


def on_host_if_known(tree: Any) -> Any:
    """NumPy's operations, unlike JAX's, need no compiling."""
    return _on_host(tree) if on_one_cpu() else tree


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@functools.cache
def _blas() -> threadpoolctl.ThreadpoolController:
    import scipy.linalg  # noqa: F401 (JAX calls SciPy's LAPACK, which must be loaded to be found)

    return threadpoolctl.ThreadpoolController().select(user_api="blas")


@contextlib.contextmanager
def _mapper(workers: int) -> Iterator[Callable[..., Any]]:
    if workers <= 1:
        yield map
        return

    def in_64_bits(function: Callable[[Any], Any], index: Any) -> Any:
        # The caller may have set this for its own thread alone.
        with jax.enable_x64(True):
            return function(index)

    with contextlib.ExitStack() as stack:
        # The limit holds for the whole process, so only one caller at a time sets and restores it.
        if _LIMITING.acquire(blocking=False):
            stack.callback(_LIMITING.release)
            allowed = min((each["num_threads"] for each in _blas().info()), default=1)
            stack.enter_context(_blas().limit(limits=max(1, allowed // workers)))
        pool = ThreadPoolExecutor(workers)
        interrupted = False
        try:
            yield lambda function, items: pool.map(functools.partial(in_64_bits, function), items)
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            # A fit in hand cannot be stopped. After Ctrl-C it ends in the background.
            pool.shutdown(wait=not interrupted, cancel_futures=True)
