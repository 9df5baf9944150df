"""The folder of stored programs: private to its user, limited in size, and rid of damage."""

import contextlib
import hashlib
import os
import re
import warnings
from pathlib import Path
from typing import Any

from jsurr.errors import JsurrError
from jsurr.io.writing import write_atomically

_CHECKSUM_BYTES = hashlib.sha256().digest_size
_JAX_WARNING = r"Error (?:reading|writing) persistent compilation cache entry for '([\w.-]+)'"


def private_subfolder(parent: Path) -> Path | None:
    """None if it cannot be made, or if anyone else could write to it."""
    user = os.geteuid() if os.name == "posix" else 0
    own = parent.resolve() / f"jsurr-{user}"
    try:
        own.mkdir(mode=0o700, parents=True, exist_ok=True)
        found = own.lstat()
    except OSError:
        return None  # a read-only home only costs time
    is_shared = os.name == "posix" and (found.st_uid != user or found.st_mode & 0o022)
    return None if is_shared else own


def read_entry(path: Path) -> bytes | None:
    """None if the entry is missing or damaged."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    return content if hashlib.sha256(content).digest() == checksum else None


def write_entry(path: Path, content: bytes) -> None:
    with contextlib.suppress(JsurrError), write_atomically(path) as file:
        file.write(hashlib.sha256(content).digest() + content)


def trim(folder: Path, most_bytes: int) -> None:
    """Delete the entries that were used longest ago, until the others fit."""
    entries = []
    for path in folder.glob("*"):
        with contextlib.suppress(OSError):  # another process may be trimming too
            found = path.stat()
            entries.append((max(found.st_atime, found.st_mtime), found.st_size, path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > most_bytes:
            _delete(path)


def heal_compiled_entries(folder: Path) -> None:
    """Delete the compiled programs that JAX cannot read, so that it stores them afresh.

    JAX never replaces an entry. It warns and compiles, and the warning is its only public sign of
    the damage. It names the program, which is how the names of that program's files begin.
    """
    show_others = warnings.showwarning

    def show(message: Warning | str, *details: Any, **more: Any) -> None:
        if damaged := re.match(_JAX_WARNING, str(message)):
            for path in folder.glob(f"{damaged[1]}-*"):
                _delete(path)
        else:
            show_others(message, *details, **more)

    warnings.filterwarnings("always", _JAX_WARNING)
    warnings.showwarning = show


def _delete(path: Path) -> None:
    with contextlib.suppress(OSError):
        path.unlink()
