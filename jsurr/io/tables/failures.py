"""Failed runs: outputs that are blank, or that hold a code in place of a result."""

import dataclasses
import shlex
from collections.abc import Sequence

import numpy as np

from jsurr.data.stand_ins import stand_ins
from jsurr.errors import JsurrError
from jsurr.io.tables.cells import as_cell, level_key, listed
from jsurr.io.tables.column import Column, rows_where
from jsurr.io.tables.columns import Columns


def read_output(table: Columns, column: Column, failed: Sequence[str]) -> np.ndarray:
    """NaN for a run that failed. Each of ``failed`` is a code, or NAME=CODE for one output."""
    pairs = (each.rpartition("=") for each in failed)
    codes = {
        level_key(as_cell(code))
        for name, _, code in pairs
        if not name or column in table.find([name])
    }
    if codes:
        cells = ["" if level_key(cell) in codes else cell for cell in column.cells]
        column = dataclasses.replace(column, values=cells)
    return column.as_output()


def ask_about_stand_ins(column: Column, x: np.ndarray, y: np.ndarray) -> None:
    if not (codes := stand_ins(x, y)):
        return
    rows = rows_where(np.isin(y, codes))
    lines = listed([column.lines[row] for row in rows])
    spelt = dict.fromkeys(column.cells[row].removesuffix(".0") for row in rows)
    options = " ".join(f"--failed {shlex.quote(cell)}" for cell in spelt)
    raise JsurrError(
        f'{column.place}, row {lines}, column "{column.name}": {" or ".join(spelt)} is unlike the '
        f"other results. If it marks a failed run, add {options}. If it is a real result, add "
        "--failed none."
    )
