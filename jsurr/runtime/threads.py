"""Python's threads, and BLAS's, which would otherwise fight them and other programs for cores."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import threadpoolctl

from jsurr.runtime.strategies import chosen_strategy, runs_in_steps, with_these_settings

# Up to this many rows, BLAS gains little from its threads. On a busy machine they spin, and
# a fit takes many times as long.
FEW_ROWS = 500

_LIMITING = threading.Lock()


@contextlib.contextmanager
def thread_map(most_workers: int) -> Iterator[Callable[..., Any]]:
    """Yields a ``map`` over the cores, or the plain one if the strategy has no threads."""
    workers = min(most_workers, _cores())
    if workers <= 1 or chosen_strategy() == "sequential" or not runs_in_steps():
        yield map
        return
    with _blas_threads_divided(workers):
        pool = ThreadPoolExecutor(workers)
        interrupted = False
        try:
            yield lambda function, items: pool.map(with_these_settings(function), items)
        except KeyboardInterrupt:
            interrupted = True
            raise
        finally:
            # A fit in hand cannot be stopped. After Ctrl-C it ends in the background.
            pool.shutdown(wait=not interrupted, cancel_futures=True)


def blas_threads_for(rows: int) -> contextlib.AbstractContextManager[None]:
    """One thread for a fit of few rows. Wait for its result within the block."""
    return _blas_threads_divided(_cores()) if rows <= FEW_ROWS else contextlib.nullcontext()


@contextlib.contextmanager
def _blas_threads_divided(parts: int) -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # The limit holds for the whole process, so only one caller at a time sets and restores it.
        if _LIMITING.acquire(blocking=False):
            stack.callback(_LIMITING.release)
            for library in _blas_libraries():
                allowed = library.num_threads
                stack.callback(library.set_num_threads, allowed)
                library.set_num_threads(max(1, allowed // parts))
        yield


@functools.cache
def _blas_libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401 (JAX calls SciPy's LAPACK, which must be loaded to be found)

    return threadpoolctl.ThreadpoolController().select(user_api="blas").lib_controllers


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
