"""The programs that a process keeps: those used last, up to a total size."""

import collections
import dataclasses
import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import jax
from jax.extend.core import Jaxpr, jaxprs_in_params

# Linux allows a process 65,530 memory maps, and a compiled program holds up to one for every
# three operations. The programs of a whole `jsurr fit` have about 30,000 operations.
KEPT_OPERATIONS = 100_000
# Even the smallest program holds about as much as this many operations do.
OVERHEAD_OPERATIONS = 200
# Under vmap or grad, JAX compiles one trace again for each size of batch, with its derivatives.
TRANSFORMED_GROWTH = 5
COMPILATION_EVENT = "/jax/core/compile/jaxpr_to_mlir_module_duration"


class _Compilations(threading.local):
    count = 0

    def listen(self, event: str, duration_secs: float, **details: Any) -> None:
        self.count += event == COMPILATION_EVENT


_COMPILATIONS = _Compilations()
jax.monitoring.register_event_duration_secs_listener(_COMPILATIONS.listen)


class Prepared(NamedTuple):
    """A traced program. JAX frees what it compiled for it once nothing refers to ``call``."""

    call: Callable[..., Any]
    operations: int


def count_operations(jaxpr: Jaxpr) -> int:
    inner = (each for equation in jaxpr.eqns for each in jaxprs_in_params(equation.params))
    return len(jaxpr.eqns) + sum(map(count_operations, inner))


@dataclasses.dataclass(eq=False)
class _Entry:
    key: Hashable
    prepared: Prepared | None = None
    is_compiled: bool = False
    preparing: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class ProgramStore:
    def __init__(self, capacity: int = KEPT_OPERATIONS) -> None:
        self.capacity = capacity
        self._entries: dict[Hashable, _Entry] = {}
        self._sizes: collections.OrderedDict[_Entry, int] = collections.OrderedDict()  # by last use
        self._lock = threading.Lock()

    def run(self, key: Hashable, prepare: Callable[[], Prepared], arguments: list) -> Any:
        """Threads that want the same new program wait for one of them to prepare it."""
        entry = self._entry(key)
        with entry.preparing:
            if entry.prepared is None:
                entry.prepared = prepare()
                self._grow(entry, entry.prepared.operations)
        before = _COMPILATIONS.count
        result = entry.prepared.call(*arguments)
        if _COMPILATIONS.count > before:
            if entry.is_compiled:
                size = entry.prepared.operations + OVERHEAD_OPERATIONS
                self._grow(entry, TRANSFORMED_GROWTH * size)
            entry.is_compiled = True
        return result

    def _entry(self, key: Hashable) -> _Entry:
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                entry = self._entries[key] = _Entry(key)
                self._sizes[entry] = OVERHEAD_OPERATIONS
                self._drop_oldest()
            self._sizes.move_to_end(entry)
            return entry

    def _grow(self, entry: _Entry, operations: int) -> None:
        with self._lock:
            if entry in self._sizes:
                # One vast program must not push out those that are called beside it.
                self._sizes[entry] += min(operations, self.capacity // 4)
                self._sizes.move_to_end(entry)
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        while sum(self._sizes.values()) > self.capacity:
            oldest, _ = self._sizes.popitem(last=False)
            del self._entries[oldest.key]
