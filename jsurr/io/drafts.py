"""Files under construction. Each lies beside its target, until it replaces that or is deleted."""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from io import BufferedWriter
from pathlib import Path

_DRAFTS: dict[Path, BufferedWriter] = {}
_LOCK = threading.Lock()


@contextlib.contextmanager
def draft_of(target: Path) -> Iterator[BufferedWriter]:
    """A new file gets the usual permissions, and one that is replaced keeps its own."""
    draft = target.with_name(f".jsurr-{os.urandom(8).hex()}.draft")
    try:
        with _LOCK:
            file = _DRAFTS[draft] = draft.open("xb")
        with file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        with _LOCK:
            draft.replace(target)
    finally:
        with _LOCK:
            draft.unlink(missing_ok=True)
            _DRAFTS.pop(draft, None)


def abandon_drafts() -> None:
    """For a process that is about to end. No thread can start or finish a file after this."""
    _LOCK.acquire()
    for draft, file in _DRAFTS.items():
        with contextlib.suppress(OSError):
            file.raw.close()  # Windows deletes no open file
            draft.unlink()
