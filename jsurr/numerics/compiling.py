"""``jax.jit``, with what only an outermost call can choose: options, devices and a cache."""

import functools
import io
import os
import pickle
from collections.abc import Callable
from typing import Any, ClassVar

import jax
import numpy as np
from jax.extend.core import find_top_trace
from jax.sharding import Mesh, NamedSharding, PartitionSpec

# For a CPU. Where it has wide vectors, kernels gain a third from them.
_OPTIONS: dict[str, Any] = {"xla_cpu_prefer_vector_width": 512}
if jax.__version_info__ < (0, 11):
    # This halves the time to compile, and the programs run as fast.
    _OPTIONS["xla_cpu_use_fusion_emitters"] = False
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


def outermost_jit(
    function: Callable[..., Any], static: tuple[int, ...] = (), light: bool = False
) -> Any:
    flags = os.environ.get("XLA_FLAGS", "")
    wanted = _OPTIONS | {"xla_backend_optimization_level": 0 if light else 1}
    options = {name: value for name, value in wanted.items() if name not in flags}
    on_cpu = jax.default_backend() == "cpu"
    return jax.jit(function, static_argnums=static, compiler_options=options if on_cpu else None)


class Program:
    """``spreads`` marks work that devices can share, and ``light`` work not worth optimising."""

    # Given a program and its arguments, a stored version of it, or None.
    cache: ClassVar[Callable[["Program", tuple], Callable[..., Any] | None] | None] = None

    def __init__(
        self,
        function: Callable[..., Any],
        static: tuple[int, ...],
        spreads: bool,
        light: bool = False,
    ) -> None:
        self.function, self.static, self.spreads, self.light = function, static, spreads, light
        self.inner = jax.jit(function, static_argnums=static)
        functools.update_wrapper(self, function)

    @functools.cached_property
    def outer(self) -> Any:
        return outermost_jit(self.function, self.static, self.light)

    def __call__(self, *arguments: Any) -> Any:
        if not is_outermost():
            return self.inner(*arguments)
        if self.spreads and jax.local_device_count() > 1:
            return self._on_local_devices(arguments)
        return ((Program.cache and Program.cache(self, arguments)) or self.outer)(*arguments)

    def _on_local_devices(self, arguments: tuple) -> Any:
        """Never on other hosts' too: they may be at work on other data."""
        everywhere = NamedSharding(mesh := _mesh(jax.local_devices()), PartitionSpec())
        placed = [
            each if index in self.static else jax.device_put(each, everywhere)
            for index, each in enumerate(arguments)
        ]
        with jax.set_mesh(mesh):
            result = self.outer(*placed)
        # Tied to no device, the result can meet any of the user's arrays.
        return jax.device_put(jax.device_get(result))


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
        if module.partition(".")[0] not in _OWN_PACKAGES:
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
