"""Programs kept on disk. JAX's own cache spares compiling them, and this one tracing them."""

import atexit
import hashlib
import importlib.metadata
import os
import pickle
import sys
from pathlib import Path
from typing import Any, NamedTuple

import jax
import platformdirs

from jsurr import sources
from jsurr.io.cache_folder import (
    heal_compiled_entries,
    private_subfolder,
    read_entry,
    trim,
    write_entry,
)
from jsurr.runtime.compiling import Program, Signature, outermost_jit
from jsurr.runtime.own_code import fingerprint
from jsurr.runtime.program_store import Prepared, count_operations
from jsurr.runtime.strategies import on_cpu

MOST_BYTES = 500 * 10**6
_TRACED_LIBRARIES = ("jax", "jaxlib", "equinox", "optax", "optimistix", "numpy", "scipy")


def enable_cache(folder: str | Path | None = None) -> None:
    """Keep compiled programs for later processes. Call it before the first fit.

    The default is ``JAX_COMPILATION_CACHE_DIR``, or else jsurr's folder in the user's cache. The
    programs will be run, so they go in a subfolder that only this user can write to. It holds
    500 MB at most, or as many bytes as ``JAX_COMPILATION_CACHE_MAX_SIZE`` says.
    """
    folder = folder or os.environ.get("JAX_COMPILATION_CACHE_DIR")
    own = private_subfolder(Path(folder or platformdirs.user_cache_dir("jsurr")))
    # With no folder of its own, JAX would otherwise still read the shared one.
    jax.config.update("jax_compilation_cache_dir", None if own is None else str(own))
    if own is None:
        return
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
    # JAX's own limit would not count the traced programs, and it needs another package.
    jax.config.update("jax_compilation_cache_max_size", -1)
    asked = int(os.environ.get("JAX_COMPILATION_CACHE_MAX_SIZE", -1))
    most_bytes = MOST_BYTES if asked < 0 else asked
    heal_compiled_entries(own)
    atexit.register(trim, own, most_bytes)
    Program.cache = _TracedPrograms(own, most_bytes)


class _Traced(NamedTuple):
    code: bytearray  # from the arguments' leaves to the results' leaves
    results: Any  # with 0 for each leaf
    operations: int


class _TracedPrograms:
    def __init__(self, folder: Path, most_bytes: int) -> None:
        self.folder, self.most_bytes = folder, most_bytes
        self.versions = [_version_in_use(name) for name in _TRACED_LIBRARIES]

    def __call__(self, signature: Signature, leaves: list) -> Prepared | None:
        key = self._key(signature)
        stored = None if key is None else read_entry(self._path(key))
        if stored is None:
            trim(self.folder, self.most_bytes)  # something new is about to be stored
        if key is None:
            return None
        try:
            traced = self._trace(signature, leaves, key) if stored is None else pickle.loads(stored)
        except (ValueError, NotImplementedError):
            # JAX cannot export every operation. An error of the program's own recurs under jit.
            return None
        return _runnable(traced, f"{signature.program.function.__name__}_{key[:16]}", signature)

    def _path(self, key: str) -> Path:
        return self.folder / f"{key}.traced"

    def _key(self, signature: Signature) -> str | None:
        """None for the user's own code. It could change unseen, so it is traced every time."""
        function, config = signature.program.function, jax.config.values
        call = (signature.structure, signature.static, list(map(repr, signature.types)))
        code = (function.__module__, function.__qualname__, sources.DIGEST_AT_IMPORT, self.versions)
        randomness = (config["jax_default_prng_impl"], config["jax_threefry_partitionable"])
        described = fingerprint((call, code, randomness, jax.default_backend(), signature.setting))
        return None if described is None else hashlib.sha256(described).hexdigest()

    def _trace(self, signature: Signature, leaves: list, key: str) -> _Traced:
        function, skeletons = signature.of_leaves(), []

        def flat(*leaves: Any) -> list:
            results, structure = jax.tree.flatten(function(*leaves))
            skeletons.append(structure.unflatten([0] * len(results)))
            return results

        jitted = jax.jit(flat)
        platforms = ["cpu"] if on_cpu() else None  # export ignores jax.default_device
        code = jax.export.export(jitted, platforms=platforms)(*leaves).serialize()
        traced = _Traced(code, skeletons[0], count_operations(jitted.trace(*leaves).jaxpr.jaxpr))
        # Modules load on first use, so after an upgrade this process may run parts of two versions.
        if sources.digest_on_disk() == sources.DIGEST_AT_IMPORT:
            write_entry(self._path(key), pickle.dumps(traced))
        return traced


def _runnable(traced: _Traced, name: str, signature: Signature) -> Prepared:
    exported, results = jax.export.deserialize(traced.code), jax.tree.structure(traced.results)

    def call(*leaves: Any) -> Any:
        return results.unflatten(exported.call(*leaves))

    call.__name__ = name  # JAX names its file after this, so healing it deletes no other
    return Prepared(outermost_jit(call, signature.program.light), traced.operations)


def _version_in_use(library: str) -> str:
    loaded = getattr(sys.modules.get(library), "__version__", None)
    return loaded or importlib.metadata.version(library)
