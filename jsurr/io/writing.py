"""Files that are whole or untouched, and tables whose names stay text."""

import contextlib
import csv
import io
import os
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from jsurr.errors import JsurrError

# A spreadsheet takes a cell that starts with one of these for a formula, unless a ' comes first.
FORMULA_STARTS = ("=", "+", "-", "@")


@contextlib.contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder) / "draft"
            with draft.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise JsurrError(
            f"{path}: {error.strerror}. Choose a folder that you can write to."
        ) from None


def check_destination(path: Path, sources: Sequence[Path | None]) -> None:
    if path.is_dir() or not os.access(path.parent, os.W_OK):
        raise JsurrError(f"{path}: cannot be written. Name a file in a folder you can write to.")
    if path.exists() and any(source and path.samefile(source) for source in sources):
        raise JsurrError(f"{path}: that is an input of this command. Choose another name.")


def as_csv(names: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Numbers keep every digit."""
    text = io.StringIO()
    header = ["'" * name.lstrip().startswith(FORMULA_STARTS) + name for name in names]
    csv.writer(text, lineterminator="\n").writerows([header, *rows])
    return text.getvalue()
