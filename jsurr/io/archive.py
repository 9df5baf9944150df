"""Surrogates on disk: a zip of one JSON tree and raw float64 arrays. Loading runs no code."""

import dataclasses
import json
import os
import tempfile
import zipfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jsurr.conservative.calibrated import CalibratedSurrogate
from jsurr.conservative.certificate import Certificate
from jsurr.conservative.intervals import IntervalSurrogate
from jsurr.conservative.model import ConservativeSurrogate
from jsurr.conservative.smoothed_fit import Convergence
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.surrogate import Surrogate
from jsurr.ensemble.blend import Blend
from jsurr.errors import JsurrError
from jsurr.models.basis import GradedBasis, Recurrence, SparseBasis
from jsurr.models.correlations import Interacting, Product, Radial, WithSlopes
from jsurr.models.kernel_runs import Frame, KernelSum
from jsurr.models.log_output import Exponentiated
from jsurr.models.polynomials import Chaos, Polynomial
from jsurr.models.posterior import KrigingSurrogate
from jsurr.models.rbf import RBFSurrogate
from jsurr.models.subspace import ActiveSubspace, Projected
from jsurr.models.warped_kriging import WarpedSurrogate
from jsurr.numerics.checks import as_instance
from jsurr.numerics.precision import require_x64
from jsurr.numerics.scaling import Scaling

FORMAT_VERSION = 1
MAX_ARCHIVE_BYTES = 8 * 2**30
_TREE = "jsurr.json"

# The only types that a file can hold. A tag never changes, wherever its class moves.
_TYPES: dict[str, type] = {
    "active_subspace": ActiveSubspace,
    "blend": Blend,
    "calibrated": CalibratedSurrogate,
    "certificate": Certificate,
    "chaos": Chaos,
    "conservative": ConservativeSurrogate,
    "convergence": Convergence,
    "diagnostics": Diagnostics,
    "exponentiated": Exponentiated,
    "frame": Frame,
    "graded_basis": GradedBasis,
    "interacting_kernel": Interacting,
    "intervals": IntervalSurrogate,
    "kernel_sum": KernelSum,
    "kriging": KrigingSurrogate,
    "polynomial": Polynomial,
    "product_kernel": Product,
    "projected": Projected,
    "radial_kernel": Radial,
    "rbf": RBFSurrogate,
    "recurrence": Recurrence,
    "scaling": Scaling,
    "slope_kernel": WithSlopes,
    "sparse_basis": SparseBasis,
    "warped": WarpedSurrogate,
}
_TAGS = {kind: tag for tag, kind in _TYPES.items()}


def can_save(surrogate: Surrogate) -> bool:
    try:
        _encode(surrogate, [])
    except JsurrError:
        return False
    return True


def save(path: str | Path, surrogate: Surrogate) -> None:
    """Write a fitted surrogate. A failed write leaves any earlier file whole."""
    path, arrays = Path(path), []
    as_instance("surrogate", surrogate, Surrogate, "the result of js.fit")
    tree = {"version": FORMAT_VERSION, "surrogate": _encode(surrogate, arrays)}
    if sum(array.nbytes for array in arrays) > MAX_ARCHIVE_BYTES - 2**26:
        raise JsurrError(f"{path}: past {MAX_ARCHIVE_BYTES >> 30} GB. Save each output apart.")
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w") as archive:
                    archive.writestr(_TREE, json.dumps(tree))
                    for index, array in enumerate(arrays):
                        archive.writestr(f"{index}.f64", array.tobytes())
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise JsurrError(
            f"{path}: {error.strerror}. Choose a folder that you can write to."
        ) from None


def load(path: str | Path) -> Any:
    """Read what ``save`` wrote. The predictions are the same to the last bit."""
    require_x64()
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise JsurrError(f"{path}: it unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GB.")
            tree = json.loads(archive.read(_TREE))
            if tree["version"] > FORMAT_VERSION:
                raise JsurrError(f"{path}: written by a newer jsurr. Upgrade to read it.")
            surrogate = _decode(tree["surrogate"], archive, set())
        jax.eval_shape(surrogate, jax.ShapeDtypeStruct((surrogate.dimension,), float))
    except JsurrError:
        raise
    except FileNotFoundError:
        raise JsurrError(f"{path}: no such file. Check its name and folder.") from None
    except Exception as error:
        raise JsurrError(f"{path}: damaged, or not a file that js.save wrote ({error}).") from None
    return surrogate


def _encode(node: Any, arrays: list[np.ndarray]) -> Any:
    if isinstance(node, jax.Array | np.ndarray):
        arrays.append(np.asarray(node, "<f8"))
        return {"array": len(arrays) - 1, "shape": node.shape}
    if isinstance(node, tuple):
        return [_encode(item, arrays) for item in node]
    if node is None or isinstance(node, str | int | float):
        return node
    if type(node) not in _TAGS:
        raise JsurrError(
            f"A {type(node).__name__} cannot be saved, since a file holds no code. "
            "Store its arrays with equinox.tree_serialise_leaves."
        )
    fields = {f.name: _encode(getattr(node, f.name), arrays) for f in dataclasses.fields(node)}
    return {"type": _TAGS[type(node)], "fields": fields}


def _decode(node: Any, archive: zipfile.ZipFile, seen: set[str]) -> Any:
    if isinstance(node, list):
        return tuple(_decode(item, archive, seen) for item in node)
    if not isinstance(node, dict):
        return node
    if "array" in node:
        name = f"{node['array']}.f64"
        # Reading one entry many times would get round the limit on size.
        if name in seen:
            raise KeyError(name)
        seen.add(name)
        return jnp.asarray(np.frombuffer(archive.read(name), "<f8").reshape(node["shape"]))
    kind = _TYPES[node["type"]]
    names = [field.name for field in dataclasses.fields(kind)]
    return kind(**{name: _decode(node["fields"][name], archive, seen) for name in names})
