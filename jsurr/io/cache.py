"""Programs kept on disk. JAX's own cache spares compiling them, and this one tracing them."""

import contextlib
import functools
import hashlib
import importlib.metadata
import os
import pickle
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import platformdirs

from jsurr.errors import JsurrError
from jsurr.io.writing import write_atomically
from jsurr.numerics.batching import batch_floats
from jsurr.numerics.compiling import Program, fingerprint, outermost_jit

_TRACED_LIBRARIES = ("jax", "jaxlib", "equinox", "optax", "optimistix", "numpy", "scipy")


def enable_cache(folder: str | Path | None = None) -> None:
    """Keep compiled programs for later processes. Call it before the first fit.

    The default is ``JAX_COMPILATION_CACHE_DIR``, or else jsurr's folder in the user's cache. The
    programs will be run, so they go in a subfolder that only this user can write to.
    """
    folder = folder or os.environ.get("JAX_COMPILATION_CACHE_DIR")
    user = os.geteuid() if os.name == "posix" else 0
    own = Path(folder or platformdirs.user_cache_dir("jsurr")) / f"jsurr-{user}"
    try:
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = own.lstat()
    except OSError:
        return  # a read-only home only costs time
    if os.name == "posix" and (found.st_uid != user or found.st_mode & 0o022):
        # JAX would otherwise still read the shared folder.
        jax.config.update("jax_compilation_cache_dir", None)
        return
    jax.config.update("jax_compilation_cache_dir", str(own))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
    Program.cache = _Cache(own)


@functools.cache
def _code_version() -> bytes:
    sources = (path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    settings = [
        *map(importlib.metadata.version, _TRACED_LIBRARIES),
        jax.default_backend(),
        batch_floats(),
    ]
    return hashlib.sha256(b"".join(sources)).digest() + repr(settings).encode()


class _Cache:
    def __init__(self, folder: Path) -> None:
        self.folder, self.known, self.locks = folder, {}, {}

    def __call__(self, program: Program, arguments: tuple) -> Callable[..., Any] | None:
        fixed = {index: arguments[index] for index in program.static}
        leaves, structure = jax.tree.flatten(
            [None if i in fixed else a for i, a in enumerate(arguments)]
        )
        shapes = tuple(map(jax.typeof, leaves))
        key = (program, structure, shapes, *fixed.values())
        with self.locks.setdefault(key, threading.Lock()):
            if key not in self.known:
                self.known[key] = self._find(program, structure, fixed, leaves)
        if self.known[key] is None:
            return None
        call, results = self.known[key]
        return lambda *_: results.unflatten(call(*leaves))

    def _find(self, program: Program, structure: Any, fixed: dict, leaves: list) -> Any:
        shapes = [repr(jax.typeof(leaf)) for leaf in leaves]
        name = (program.function.__module__, program.function.__qualname__)
        randomness = (jax.config.jax_default_prng_impl, jax.config.jax_threefry_partitionable)  # pyright: ignore[reportAttributeAccessIssue]
        # The user's own code could change unseen, so it is traced every time.
        if (described := fingerprint((name, structure, fixed, shapes, randomness))) is None:
            return None
        path = self.folder / f"{hashlib.sha256(_code_version() + described).hexdigest()}.traced"
        try:
            code, results = _read_or_write(path, lambda: _traced(program, structure, fixed, leaves))
        except (ValueError, NotImplementedError):
            # JAX cannot export every operation. An error of the program's own recurs under jit.
            return None
        call = outermost_jit(jax.export.deserialize(code).call, light=program.light)
        return call, jax.tree.structure(results)


def _read_or_write(path: Path, make: Callable[[], Any]) -> Any:
    with contextlib.suppress(OSError, EOFError, ValueError, pickle.UnpicklingError):
        return pickle.loads(path.read_bytes())
    content = make()
    with contextlib.suppress(JsurrError), write_atomically(path) as file:
        pickle.dump(content, file)
    return content


def _traced(program: Program, structure: Any, fixed: dict, leaves: list) -> tuple[bytearray, Any]:
    """The program from leaves to leaves, and its results with 0 for each leaf."""
    structures = []

    def flat(*leaves: Any) -> list:
        arguments = [fixed.get(i, each) for i, each in enumerate(structure.unflatten(leaves))]
        results, found = jax.tree.flatten(program.function(*arguments))
        structures.append(found.unflatten([0] * len(results)))
        return results

    flat.__name__ = program.function.__name__
    return jax.export.export(jax.jit(flat))(*leaves).serialize(), structures[0]
