"""Surrogates on disk: a zip of one JSON tree and raw float64 arrays. Loading runs no code."""

import dataclasses
import json
import math
import zipfile
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jsurr.analysis.project import NamedRuns, Project
from jsurr.conservative.calibrated import CalibratedSurrogate
from jsurr.conservative.certificate import Certificate
from jsurr.conservative.evidence import Evidence
from jsurr.conservative.intervals import IntervalSurrogate
from jsurr.conservative.model import ConservativeSurrogate
from jsurr.conservative.smoothed_fit import Convergence
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.surrogate import Surrogate
from jsurr.ensemble.blend import Blend
from jsurr.errors import JsurrError
from jsurr.inputs.bounded import Truncated
from jsurr.inputs.joint import Inputs
from jsurr.io.problem_file import DISTRIBUTIONS
from jsurr.io.writing import write_atomically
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
    "evidence": Evidence,
    "exponentiated": Exponentiated,
    "frame": Frame,
    "graded_basis": GradedBasis,
    "inputs": Inputs,
    "interacting_kernel": Interacting,
    "intervals": IntervalSurrogate,
    "kernel_sum": KernelSum,
    "kriging": KrigingSurrogate,
    "named_runs": NamedRuns,
    "polynomial": Polynomial,
    "product_kernel": Product,
    "project": Project,
    "projected": Projected,
    "radial_kernel": Radial,
    "rbf": RBFSurrogate,
    "recurrence": Recurrence,
    "scaling": Scaling,
    "slope_kernel": WithSlopes,
    "sparse_basis": SparseBasis,
    "truncated": Truncated,
    "warped": WarpedSurrogate,
    **DISTRIBUTIONS,
}
_TAGS = {kind: tag for tag, kind in _TYPES.items()}


class _UnreadableError(JsurrError):
    """The file is sound, but not for this version or machine."""


def can_save(surrogate: Surrogate) -> bool:
    try:
        _encode(surrogate, [])
    except JsurrError:
        return False
    return True


def save(path: str | Path, surrogate: Surrogate | Project) -> None:
    """Write a fitted surrogate or project. A failed write leaves any earlier file whole."""
    path, arrays = Path(path), []
    as_instance("surrogate", surrogate, Surrogate | Project, "the result of js.fit")
    tree = {"version": FORMAT_VERSION, "surrogate": _encode(surrogate, arrays)}
    if sum(array.nbytes for array in arrays) > MAX_ARCHIVE_BYTES - 2**26:
        raise JsurrError(f"{path}: past {MAX_ARCHIVE_BYTES >> 30} GB. Save each output apart.")
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_TREE, json.dumps(tree))
        for index, array in enumerate(arrays):
            archive.writestr(f"{index}.f64", array.tobytes())


def load(path: str | Path) -> Any:
    """Read what ``save`` wrote. The predictions are the same to the last bit."""
    require_x64()
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_ARCHIVE_BYTES:
                raise _UnreadableError(
                    f"{path}: it unpacks to more than {MAX_ARCHIVE_BYTES >> 30} GB."
                )
            tree = json.loads(archive.read(_TREE))
            if tree["version"] > FORMAT_VERSION:
                raise _UnreadableError(f"{path}: written by a newer jsurr. Upgrade to read it.")
            surrogate = _decode(tree["surrogate"], archive, set())
        point = jax.ShapeDtypeStruct((surrogate.dimension,), float)
        jax.eval_shape(type(surrogate).__call__, surrogate, point)
    except _UnreadableError:
        raise
    except FileNotFoundError:
        raise JsurrError(f"{path}: no such file. Check its name and folder.") from None
    except Exception as error:
        raise JsurrError(f"{path}: damaged, or not a file that js.save wrote ({error}).") from None
    return surrogate


def load_project(path: str | Path) -> Project:
    if not isinstance(found := load(path), Project):
        raise JsurrError(
            f"{path}: it holds a surrogate but no runs. Make it with jsurr fit --save."
        )
    return found


def _encode(node: Any, arrays: list[np.ndarray]) -> Any:
    # JSON has no infinity, which a truncation's limit may be.
    if isinstance(node, jax.Array | np.ndarray) or (isinstance(node, float) and math.isinf(node)):
        arrays.append(np.asarray(node, "<f8"))
        return {"array": len(arrays) - 1, "shape": np.shape(node)}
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
    build = Inputs.restored if kind is Inputs else kind
    return build(**{name: _decode(node["fields"][name], archive, seen) for name in names})
