"""``jax.jit``, with a limit on the programs that are kept.

An outermost call also chooses the compiler's options and the devices, and can use the disk's cache.
"""

import functools
import io
import os
import pickle
from collections.abc import Callable
from types import FunctionType
from typing import Any, ClassVar, NamedTuple

import jax
import numpy as np
from jax.extend.core import find_top_trace
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from jsurr.checks.names import without_names
from jsurr.runtime.program_store import Prepared, ProgramStore, count_operations

# For a CPU. Where it has wide vectors, kernels gain a third from them.
_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
if jax.__version_info__ < (0, 11):
    # This halves the time to compile, and the programs run as fast.
    _OPTIONS["xla_cpu_use_fusion_emitters"] = False
# Rebuilding a structure takes longer than a small prediction, so the latest ones are remembered.
_RECENT_STRUCTURES = 256
_OWN_PACKAGES = ("jsurr", "jax", "jaxlib", "equinox", "builtins")


def is_outermost() -> bool:
    """Whether no ``jit``, ``vmap`` or ``grad`` is under way, and the user has set no mesh."""
    return (
        type(find_top_trace(())).__name__ == "EvalTrace" and jax.sharding.get_abstract_mesh().empty
    )


def on_one_cpu() -> bool:
    """Then Python can call small programs in turn, which compile sooner than one large one."""
    return is_outermost() and jax.default_backend() == "cpu" and jax.local_device_count() == 1


def device_mesh() -> Mesh:
    """Every device of every host. Within ``jax.set_mesh`` of it, they share folds and samples."""
    return _mesh(jax.devices())


def _mesh(devices: list[Any]) -> Mesh:
    return Mesh(np.array(devices), ("jsurr",))


def outermost_jit(function: Callable[..., Any], light: bool) -> Any:
    flags = os.environ.get("XLA_FLAGS", "")
    wanted = _OPTIONS | {"xla_backend_optimization_level": 0 if light else 1}
    options = {name: value for name, value in wanted.items() if name not in flags}
    on_cpu = jax.default_backend() == "cpu"
    return jax.jit(function, compiler_options=options if on_cpu else None)


class Signature(NamedTuple):
    """All that tells one call's program from another's."""

    program: "Program"
    structure: Any  # of the arguments, with None for the static ones
    static: tuple[Any, ...]
    types: tuple[Any, ...]  # of the leaves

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
    """``spreads`` marks work that devices can share, and ``light`` work not worth optimising."""

    # Given a call's signature and leaves, its program from the disk, or None.
    cache: ClassVar[Callable[[Signature, list], Prepared | None] | None] = None
    # Parts have a store of their own, or tracing one large program would push out all the others.
    wholes: ClassVar[ProgramStore] = ProgramStore()
    parts: ClassVar[ProgramStore] = ProgramStore()

    def __init__(
        self,
        function: Callable[..., Any],
        static: tuple[int, ...],
        spreads: bool,
        light: bool = False,
    ) -> None:
        self.function, self.static, self.spreads, self.light = function, static, spreads, light
        functools.update_wrapper(self, function)

    def __call__(self, *arguments: Any) -> Any:
        leaves, structure = jax.tree.flatten(
            [None if place in self.static else each for place, each in enumerate(arguments)]
        )
        static = tuple(arguments[place] for place in self.static)
        signature = Signature(self, _anonymous(structure), static, tuple(map(jax.typeof, leaves)))
        if not is_outermost():
            return self.parts.run(signature, lambda: self._part(signature, leaves), leaves)
        if self.spreads and jax.local_device_count() > 1:
            return self._on_local_devices(signature, leaves)
        return self.wholes.run(signature, lambda: self._stored(signature, leaves), leaves)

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


@functools.lru_cache(maxsize=_RECENT_STRUCTURES)
def _anonymous(structure: Any) -> Any:
    return jax.tree.structure(without_names(structure.unflatten([0] * structure.num_leaves)))


def _prepared(jitted: Any, leaves: list) -> Prepared:
    # The first call finds this trace, and does not repeat it.
    return Prepared(jitted, count_operations(jitted.trace(*leaves).jaxpr.jaxpr))


def compiled(
    *static: int, spreads: bool = False, light: bool = False
) -> Callable[[Callable[..., Any]], Any]:
    """Compile a function, whose arguments at the places ``static`` are no arrays."""
    return lambda function: Program(function, static, spreads, light)


def stepwise(*static: int) -> Callable[[Callable[..., Any]], Any]:
    """For a function that only calls compiled ones. Unless ``on_one_cpu``, it is compiled whole."""

    def decorate(function: Callable[..., Any]) -> Any:
        whole = Program(function, static, spreads=True)

        @functools.wraps(function)
        def call(*arguments: Any) -> Any:
            return jax.device_put(function(*arguments)) if on_one_cpu() else whole(*arguments)

        return call

    return decorate


class _Describer(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        module = getattr(obj, "__module__", None) or type(obj).__module__
        package = module.partition(".")[0]
        made_by_exec = isinstance(obj, FunctionType) and package == "builtins"
        if made_by_exec or package not in _OWN_PACKAGES:
            raise pickle.PicklingError(module)
        return NotImplemented


def fingerprint(structure: Any) -> bytes | None:
    """Bytes that only equal structures share. None if it holds any of the user's own code."""
    describer = _Describer(found := io.BytesIO())
    describer.fast = True  # a memo would depend on which objects happen to be shared
    try:
        describer.dump(structure)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return found.getvalue()
