"""``jax.jit``, with a limit on the programs that are kept.

An outermost call also chooses the compiler's options and the devices, and can use the disk's cache.
"""

import functools
import os
from collections.abc import Callable
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jsurr.checks.names import without_names
from jsurr.runtime.program_store import Prepared, ProgramStore, count_operations
from jsurr.runtime.strategies import (
    chosen_strategy,
    is_outermost,
    may_shard,
    memory_floats,
    on_cpu,
    runs_in_steps,
)
from jsurr.trees import RECENT_STRUCTURES

# For a CPU. Where it has wide vectors, kernels gain a third from them.
_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
if jax.__version_info__ < (0, 11):
    # This halves the time to compile, and the programs run as fast.
    _OPTIONS["xla_cpu_use_fusion_emitters"] = False


def device_mesh() -> Mesh:
    """Every device of every host. Within ``jax.set_mesh`` of it, they share folds and samples."""
    return _mesh(jax.devices())


def _mesh(devices: list[Any]) -> Mesh:
    return Mesh(np.array(devices), ("jsurr",))


def outermost_jit(function: Callable[..., Any], light: bool) -> Any:
    flags = os.environ.get("XLA_FLAGS", "")
    wanted = _OPTIONS | {"xla_backend_optimization_level": 0 if light else 1}
    options = {name: value for name, value in wanted.items() if name not in flags}
    return jax.jit(function, compiler_options=options if on_cpu() else None)


class Signature(NamedTuple):
    """All that tells one call's program from another's."""

    program: "Program"
    structure: Any  # of the arguments, with None for the static ones
    static: tuple[Any, ...]
    types: tuple[Any, ...]  # of the leaves
    setting: tuple[Any, ...]  # the strategy, the memory for its maps, and whether it is a CPU

    def of_leaves(self) -> Callable[..., Any]:
        """The function, as a new object: JAX keeps a program for as long as its function lives."""

        def function(*leaves: Any) -> Any:
            arguments = self.structure.unflatten(leaves)
            for place, value in zip(self.program.static, self.static, strict=True):
                arguments[place] = value
            return self.program.function(*arguments)

        function.__name__ = self.program.function.__name__
        return function


class Program:
    """A compiled function. ``compiled`` explains the options."""

    # Given a call's signature and leaves, its program from the disk, or None.
    cache: ClassVar[Callable[[Signature, list], Prepared | None] | None] = None
    # Parts have a store of their own, or tracing one large program would push out all the others.
    wholes: ClassVar[ProgramStore] = ProgramStore()
    parts: ClassVar[ProgramStore] = ProgramStore()

    def __init__(
        self,
        function: Callable[..., Any],
        static: tuple[int, ...],
        spreads: bool = False,
        light: bool = False,
        to_numpy: bool = False,
    ) -> None:
        self.function, self.static = function, static
        self.spreads, self.light, self.to_numpy = spreads, light, to_numpy
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(
            [None if place in self.static else each for place, each in enumerate(arguments)]
        )
        static = tuple(arguments[place] for place in self.static)
        types = tuple(map(jax.typeof, leaves))
        setting = (chosen_strategy(), memory_floats(), on_cpu())
        signature = Signature(self, _anonymous(structure), static, types, setting)
        if not is_outermost():
            return self.parts.run(signature, lambda: self._part(signature, leaves), leaves)
        if self.spreads and jax.local_device_count() > 1 and may_shard():
            return self._on_local_devices(signature, leaves)
        result = self.wholes.run(signature, lambda: self._stored(signature, leaves), leaves)
        return jax.tree.map(np.asarray, result) if self.to_numpy else result

    def _part(self, signature: Signature, leaves: list) -> Prepared:
        return _prepared(jax.jit(signature.of_leaves()), leaves)

    def _whole(self, signature: Signature, leaves: list) -> Prepared:
        return _prepared(outermost_jit(signature.of_leaves(), self.light), leaves)

    def _stored(self, signature: Signature, leaves: list) -> Prepared:
        stored = Program.cache(signature, leaves) if Program.cache else None
        return stored or self._whole(signature, leaves)

    def _on_local_devices(self, signature: Signature, leaves: list) -> Any:
        """Never on other hosts' too: they may be at work on other data."""
        mesh = _mesh(jax.local_devices())
        placed = jax.device_put(leaves, NamedSharding(mesh, PartitionSpec()))
        with jax.set_mesh(mesh):
            result = self.wholes.run(signature, lambda: self._whole(signature, placed), placed)
        # Tied to no device, the result can meet any of the user's arrays.
        return jax.device_put(jax.device_get(result))


@functools.lru_cache(maxsize=RECENT_STRUCTURES)
def _anonymous(structure: Any) -> Any:
    return jax.tree.structure(without_names(structure.unflatten([0] * structure.num_leaves)))


def _prepared(jitted: Any, leaves: list) -> Prepared:
    # The first call finds this trace, and does not repeat it.
    return Prepared(jitted, count_operations(jitted.trace(*leaves).jaxpr.jaxpr))


def compiled(
    *static: int, spreads: bool = False, light: bool = False, to_numpy: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function.

    Args:
        static: the places of the arguments that are no arrays.
        spreads: devices can share its work.
        light: it is not worth optimising.
        to_numpy: Python goes on to compute with its results. An outermost call then returns NumPy
            arrays, since JAX would compile each operation on its own.
    """
    return lambda function: Program(function, static, spreads, light, to_numpy)


def stepwise(*static: int) -> Callable[[Callable[..., Any]], Any]:
    """For a function that only calls compiled ones. Some strategies compile it whole."""

    def decorate(function: Callable[..., Any]) -> Any:
        whole = Program(function, static, spreads=True)

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            return jax.device_put(function(*arguments)) if runs_in_steps() else whole(*arguments)

        return call

    return decorate
