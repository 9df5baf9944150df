"""A file of runs, as named inputs and outputs."""

import dataclasses
import itertools
import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jsurr.errors import JsurrError
from jsurr.io.cells import is_missing, is_number, read_rows, to_number
from jsurr.io.layout import Layout, find_layout
from jsurr.numerics.spelling import find_name

# These may also be an inner diameter or nitric oxide, so they must count from 0 or 1 as well.
_SHORT_BOOKKEEPING = ("", "id", "no", "no.", "nr", "nr.")
_BOOKKEEPING = re.compile(
    r"#|interface|label|name|(comment|note|remark)s?"
    r"|(run|case|eval|sample|row|index)[ _-]?(id|no\.?|nr\.?|number|#)?"
)
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average|min|max|std")
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


@dataclasses.dataclass(frozen=True)
class Table:
    inputs: list[str]
    outputs: list[str]
    x: np.ndarray  # (runs, inputs)
    y: np.ndarray  # (runs, outputs), NaN where a run failed
    remarks: list[str]  # what was decided about the file


def read_table(
    path: str | Path,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    inputs: Sequence[str] | None = None,
    spare: Sequence[str] = (),
) -> Table:
    """Read a delimited text file. Without ``outputs``, the last column is the output.

    Names match in any letter case. Every other column is an input, unless it is in ``ignore`` or
    its name says that it numbers the runs. If ``inputs`` names them, they come in that order, and
    any further column is an error unless it is in ``spare``.
    """
    path = Path(path)
    layout = find_layout(path, read_rows(path))
    names, remarks = layout.names, list(layout.remarks)
    _check_names(path, names)

    def columns(wanted: Sequence[str]) -> list[int]:
        return list(dict.fromkeys(find_name(name, names, str(path), "column") for name in wanted))

    chosen, ignored, named = columns(outputs), columns(ignore), columns(inputs or ())
    if len(named) < len(inputs or ()):
        raise JsurrError(f"{path}: two inputs that differ only in case need a column each.")
    roles = {"an input": named, "an output": chosen, "ignored": ignored}
    for (role, one), (other_role, other) in itertools.combinations(roles.items(), 2):
        if both := set(one).intersection(other):
            name = names[both.pop()]
            raise JsurrError(f'{path}: "{name}" is both {role} and {other_role}. Pick one.')

    spared = {name.casefold() for name in spare}
    others = [j for j, name in enumerate(names) if name.casefold() not in spared]
    others = [j for j in others if j not in (*named, *chosen, *ignored)]
    labels = [j for j in others if _numbers_the_runs(layout, j)]
    if labels:
        listed = ", ".join(names[j] or "the unnamed first column" for j in labels)
        remarks.append(f"Not inputs, since they label the runs: {listed}.")
    others = [j for j in others if j not in labels]
    if not chosen and others:
        chosen = [others.pop()]
    if named and others:
        raise JsurrError(
            f'{path}: column "{names[others[0]]}" is not in the problem. Add it there, or leave it '
            "out with --ignore."
        )
    named = named or others
    if not named or not chosen:
        role = "output" if named else "input"
        raise JsurrError(f"{path}: no column is left as an {role}. Keep an input and an output.")

    _reject_summary_rows(path, layout, [*labels, *ignored])
    _check_decimal_marks(path, layout, named + chosen)
    return Table(
        [names[j] for j in named],
        [names[j] for j in chosen],
        _numbers(path, layout, named, may_fail=False),
        _numbers(path, layout, chosen, may_fail=True),
        remarks,
    )


def _check_names(path: Path, names: list[str]) -> None:
    for j, name in enumerate(names):
        if name in names[:j] or (j > 0 and not name):
            fault = f'repeats the name "{name}"' if name else "has no name"
            raise JsurrError(f"{path}: column {j + 1} {fault}. Give each column its own name.")


def _numbers_the_runs(layout: Layout, column: int) -> bool:
    """The name decides. The values can only speak for keeping a column, as for a stair's run."""
    name = layout.names[column].casefold()
    cells = [row.cells[column] for row in layout.rows]
    whole = all(cell.isdecimal() or not is_number(cell) for cell in cells)
    if name in _SHORT_BOOKKEEPING:
        counts = [int(cell) for cell in cells if cell.isdecimal()]
        return (
            whole and len(set(counts)) == len(counts) and (not name or min(counts, default=0) <= 1)
        )
    return whole and _BOOKKEEPING.fullmatch(name) is not None


def _place(path: Path, layout: Layout, line: int, column: int) -> str:
    return f'{path}, row {line}, column "{layout.names[column]}"'


def _reject_summary_rows(path: Path, layout: Layout, columns: list[int]) -> None:
    last = layout.rows[-1]
    for j in columns:
        if _SUMMARY.fullmatch(last.cells[j].casefold()):
            raise JsurrError(
                f'{_place(path, layout, last.line, j)}: "{last.cells[j]}" looks like a summary '
                "of the runs. Delete the row, or rename it if it is a run."
            )


def _check_decimal_marks(path: Path, layout: Layout, columns: list[int]) -> None:
    """A comma is a decimal mark only if nothing in the file suggests that it groups thousands."""

    def numbers_with(mark: str) -> list[tuple[int, int, str]]:
        cells = ((row.line, j, row.cells[j]) for row in layout.rows for j in columns)
        return [(line, j, cell) for line, j, cell in cells if mark in cell and is_number(cell)]

    if not (commas := numbers_with(",")):
        return
    points = numbers_with(".")
    doubtful = [each for each in commas + points if _MAYBE_THOUSANDS.fullmatch(each[2])]
    if doubtful and (points or len(doubtful) == len(commas)):
        line, column, cell = doubtful[0]
        raise JsurrError(
            f'{_place(path, layout, line, column)}: "{cell}" is ambiguous, since its mark could '
            "stand for decimals or thousands. Save the file with decimal points and no thousands "
            "separators."
        )


def _numbers(path: Path, layout: Layout, columns: list[int], may_fail: bool) -> np.ndarray:
    def number(line: int, column: int, cell: str) -> float:
        if is_number(cell) and math.isfinite(value := to_number(cell)):
            return value
        if may_fail and is_missing(cell):
            return math.nan
        found = f'"{cell[:40]}" is not a number' if cell else "the cell is empty"
        if may_fail:
            remedy = "Write a plain number, or leave it blank if the run failed."
        elif is_missing(cell):
            remedy = "Fill it in, or delete the row."
        elif any(is_number(row.cells[column]) for row in layout.rows):
            remedy = "Write a plain number, with no unit or thousands separator."
        else:
            remedy = "Write plain numbers, or leave the column out with --ignore."
        raise JsurrError(f"{_place(path, layout, line, column)}: {found}. {remedy}")

    return np.array([[number(row.line, j, row.cells[j]) for j in columns] for row in layout.rows])
