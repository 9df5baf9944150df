"""The programs that a process keeps: those used last, up to a total size."""

import collections
import dataclasses
import threading
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

from jax.extend.core import Jaxpr, jaxprs_in_params

# Linux allows a process 65,530 memory maps, and a compiled program holds up to one for every
# three operations. The programs of a whole `jsurr fit` have about 30,000 operations.
KEPT_OPERATIONS = 100_000
# Even the smallest program holds about as much as this many operations do.
OVERHEAD_OPERATIONS = 200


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
    call: Callable[..., Any] | None = None
    preparing: threading.Lock = dataclasses.field(default_factory=threading.Lock)


class ProgramStore:
    def __init__(self, capacity: int = KEPT_OPERATIONS) -> None:
        self.capacity = capacity
        self._entries: dict[Hashable, _Entry] = {}
        self._sizes: collections.OrderedDict[_Entry, int] = collections.OrderedDict()  # by last use
        self._lock = threading.Lock()

    def get(self, key: Hashable, prepare: Callable[[], Prepared]) -> Callable[..., Any]:
        """Threads that want the same new program wait for one of them to prepare it."""
        with self._lock:
            if (entry := self._entries.get(key)) is None:
                entry = self._entries[key] = _Entry(key)
                self._sizes[entry] = OVERHEAD_OPERATIONS
                self._drop_oldest()
            self._sizes.move_to_end(entry)
        with entry.preparing:
            if entry.call is None:
                entry.call, operations = prepare()
                self._grow(entry, operations)
        return entry.call

    def clear(self) -> None:
        with self._lock:
            self._entries.clear()
            self._sizes.clear()

    def _grow(self, entry: _Entry, operations: int) -> None:
        with self._lock:
            if entry in self._sizes:
                # One vast program must not push out the small ones that are called beside it.
                self._sizes[entry] += min(operations, self.capacity // 2)
                self._sizes.move_to_end(entry)
                self._drop_oldest()

    def _drop_oldest(self) -> None:
        while sum(self._sizes.values()) > self.capacity and len(self._sizes) > 1:
            oldest, _ = self._sizes.popitem(last=False)
            del self._entries[oldest.key]
