"""Results and remarks, in UTF-8. A result that cannot be written whole is an error."""

import contextlib
import json
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn, TextIO

import typer

from jsurr.errors import JsurrError

if TYPE_CHECKING:
    import pandas as pd

# What a shell reports for a program whose reader has gone.
BROKEN_PIPE_STATUS = 141
_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Column names come from files, and must not steer the terminal."""
    return _CONTROLS.sub("?", text)


def print_text(text: Any, out: Path | None = None) -> None:
    """To the file ``out``, or else to standard output."""
    if out is not None:
        _write_file(out, text)
    elif sys.stdout is None:
        fail("standard output is closed. Send it to a file.")
    else:
        _write_standard_output(text)


def print_json(data: Any, out: Path | None = None) -> None:
    print_text(json.dumps(data, indent=2, allow_nan=False), out)


def print_table(table: "pd.DataFrame", as_json: bool, out: Path | None) -> None:
    from jsurr.io.writing import as_csv

    if as_json:
        print_json(table.astype(object).where(table.notna(), None).to_dict("records"), out)
    else:
        print_text(as_csv(table).removesuffix("\n"), out)


def remark(*texts: str) -> None:
    """The work goes on even if nobody reads the remarks any more."""
    if sys.stderr is not None:
        with contextlib.suppress(OSError):
            for text in texts:
                _write_line(sys.stderr, text)


def fail(message: str) -> NoReturn:
    remark(f"error: {message}")
    raise typer.Exit(1)


def _write_file(path: Path, text: str) -> None:
    from jsurr.io.writing import write_text

    try:
        write_text(path, printable(text) + "\n")
    except JsurrError as error:
        fail(str(error))


def _write_standard_output(text: str) -> None:
    try:
        _write_line(sys.stdout, text)
    except BrokenPipeError:
        raise typer.Exit(BROKEN_PIPE_STATUS) from None
    except OSError as error:
        fail(f"standard output: {error.strerror}. The result is incomplete; send it elsewhere.")


def _write_line(stream: TextIO, text: str) -> None:
    remaining = memoryview(f"{printable(text)}\n".encode(errors="backslashreplace"))
    try:
        stream.flush()
        while remaining:  # an unbuffered stream may take only a part
            remaining = remaining[stream.buffer.write(remaining) :]
        stream.buffer.flush()
    except OSError:
        # Python would try the rest again as it exits, and print a traceback.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        raise
