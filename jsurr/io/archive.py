"""Objects on disk: a zip of one JSON tree and raw arrays. Loading runs no code."""

import dataclasses
import json
import math
import zipfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jsurr.errors import JsurrError
from jsurr.io.migrations import FORMAT_VERSION, migrated
from jsurr.io.writing import write_atomically

MAX_ARCHIVE_BYTES, MAX_TREE_BYTES = 8 * 2**30, 2**26
_TREE = "jsurr.json"
_DTYPES = {
    name: np.dtype(name).newbyteorder("<")
    for name in ("float64", "float32", "int64", "int32", "bool")
}

Types = Mapping[str, type]  # dataclasses, by their tags


class _UnreadableError(JsurrError):
    """The file is sound, but not for this version or machine."""


def write_archive(path: Path, content: Any, types: Types) -> None:
    tree, arrays = encode(content, types)
    if sum(array.nbytes for array in arrays.values()) > MAX_ARCHIVE_BYTES - MAX_TREE_BYTES:
        raise JsurrError(f"{path}: past {MAX_ARCHIVE_BYTES >> 30} GB. Save each output apart.")
    text = json.dumps({"version": FORMAT_VERSION, "content": tree})
    with write_atomically(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same fit gives the same bytes.
        archive.writestr(zipfile.ZipInfo(_TREE), text)
        for entry, array in arrays.items():
            archive.writestr(zipfile.ZipInfo(entry), array.tobytes())


def read_archive(path: Path, types: Types, check: Callable[[Any], None]) -> Any:
    """Whatever ``check`` raises counts as damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            size = sum(entry.file_size for entry in archive.infolist())
            if size > MAX_ARCHIVE_BYTES or archive.getinfo(_TREE).file_size > MAX_TREE_BYTES:
                raise _UnreadableError(f"{path}: it unpacks to more than jsurr ever writes.")
            tree = json.loads(_read(archive, archive.getinfo(_TREE)))
            if tree["version"] > FORMAT_VERSION:
                raise _UnreadableError(f"{path}: written by a newer jsurr. Upgrade to read it.")
            content = _decode(migrated(tree["content"], tree["version"]), archive, types)
        check(content)
    except _UnreadableError:
        raise
    except FileNotFoundError:
        raise JsurrError(f"{path}: no such file. Check its name and folder.") from None
    except Exception as error:
        raise JsurrError(f"{path}: damaged, or not a file that js.save wrote ({error}).") from None
    return content


def encode(content: Any, types: Types) -> tuple[Any, dict[str, np.ndarray]]:
    """The JSON tree, and the arrays by the names of their entries."""
    tags, arrays = {kind: tag for tag, kind in types.items()}, {}

    def tree(node: Any) -> Any:
        # JSON has no infinity, which a truncation's limit may be.
        if isinstance(node, jax.Array | np.ndarray) or (
            isinstance(node, float) and not math.isfinite(node)
        ):
            entry, dtype = f"{len(arrays)}.bin", np.asarray(node).dtype.name
            arrays[entry] = np.asarray(node, _DTYPES[dtype])
            return {"array": entry, "shape": np.shape(node), "dtype": dtype}
        if isinstance(node, tuple):
            return list(map(tree, node))
        if node is None or isinstance(node, str | int | float):
            return node
        if type(node) not in tags:
            raise JsurrError(
                f"A {type(node).__name__} cannot be saved, since a file holds no code. "
                "Store its arrays with equinox.tree_serialise_leaves."
            )
        fields = {field.name: tree(getattr(node, field.name)) for field in dataclasses.fields(node)}
        return {"type": tags[type(node)], "fields": fields}

    return tree(content), arrays


def _read(archive: zipfile.ZipFile, entry: zipfile.ZipInfo) -> bytes:
    # ZipFile.read would inflate all that is there, whatever size the entry declares.
    with archive.open(entry) as file:
        return file.read(entry.file_size)


def _decode(tree: Any, archive: zipfile.ZipFile, types: Types) -> Any:
    # Each entry is read once: reading one many times would get round the limit on size.
    unread = {entry.filename: entry for entry in archive.infolist()}

    def content(node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(content, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            data = _read(archive, unread.pop(node["array"]))
            return jax.device_put(
                np.frombuffer(data, _DTYPES[node["dtype"]]).reshape(node["shape"])
            )
        kind = types[node["type"]]
        # A field that an older file lacks takes its default.
        fields = {name: content(each) for name, each in node["fields"].items()}
        return getattr(kind, "restored", kind)(**fields)

    return content(tree)
