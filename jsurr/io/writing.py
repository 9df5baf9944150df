"""Files that are whole or untouched, and tables whose names stay text."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from jsurr.errors import JsurrError
from jsurr.io.drafts import draft_of
from jsurr.io.frames import Frame
from jsurr.io.tables.cells import as_text_cell


@contextlib.contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """A link is followed, and a file that is replaced keeps its permissions."""
    check_destination(path, [])
    try:
        with draft_of(path.resolve()) as file:
            yield file
    except OSError as error:
        raise JsurrError(
            f"{path}: {error.strerror}. Choose a folder that you can write to."
        ) from None


def write_text(path: str | Path, text: str) -> None:
    with write_atomically(Path(path)) as file:
        file.write(text.encode())


def check_destination(path: Path, sources: Sequence[Path | None]) -> None:
    # Replacing needs only the folder's permission, so it would pass over a read-only file's.
    protected = path.exists() and not (path.is_file() and os.access(path, os.W_OK))
    if protected or not os.access(path.resolve().parent, os.W_OK):
        raise JsurrError(f"{path}: cannot be written. Name a file in a folder you can write to.")
    for source in filter(None, sources):
        both_exist = path.exists() and source.exists()
        if path.samefile(source) if both_exist else path.resolve() == source.resolve():
            raise JsurrError(f"{path}: this command already uses that file. Choose another name.")


def as_csv(frame: Frame) -> str:
    """Numbers keep every digit, and text stays text in a spreadsheet."""
    safe = frame.apply(lambda c: c if c.dtype.kind in "biuf" else c.map(as_text_cell))
    header = list(map(as_text_cell, frame.columns))
    return safe.to_csv(header=header, index=False, lineterminator="\n")
