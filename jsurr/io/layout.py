"""Where the table is in a file: its header and its runs, among titles, units and comments."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from jsurr.errors import JsurrError
from jsurr.io.rows import ROWS_TO_SNIFF, Row, Sheet

_COMMENT_MARKS = ("#", "%")
_UNIT = re.compile(r"|-|\[.*\]|\(.*\)")


class Layout(NamedTuple):
    names: list[str] | None  # None if there is no header; empty where the header is blank
    rows: list[Row]  # the runs
    skipped: list[Row]


def find_layout(sheet: Sheet) -> Layout:
    path, rows = sheet.place, sheet.rows
    numeric = (row.filled for row in rows if not _is_comment(row) and row.numbers)
    if not (shapes := Counter(itertools.islice(numeric, ROWS_TO_SNIFF))):
        raise JsurrError(f"{path}: no runs found. Give one row of numbers for each run.")
    [(width, _)] = shapes.most_common(1)
    first = next(i for i, row in enumerate(rows) if _is_run(row, width))
    header = _find_header(path, rows[:first], width)
    if header is None:
        above, below, names = rows[:first], rows[first:], None
    else:
        above, below, names = rows[:header], rows[header + 1 :], _names(rows[header])
        if _is_units(below[0]):
            above, below = [*above, below[0]], below[1:]
    skipped = above + [row for row in below if _is_comment(row)]
    runs = [row for row in below if not _is_comment(row)]
    return Layout(names, runs, skipped)


def _is_comment(row: Row) -> bool:
    # Spreadsheet errors such as #N/A start with the same mark, and belong to a run.
    first = row.cells[0]
    return first.startswith(_COMMENT_MARKS) and not re.fullmatch(r"#[A-Z/0]+[!?]?|#\d+", first)


def _is_run(row: Row, width: int) -> bool:
    if _is_comment(row) or row.numbers == 0:
        return False
    # A line of a preamble, such as "Runs, 80", is short and no more than half numbers.
    return row.filled == width or 2 * row.numbers > max(row.filled, width)


def _is_units(row: Row) -> bool:
    return all(_UNIT.fullmatch(cell) for cell in row.cells)


def _names(row: Row) -> list[str]:
    first, *rest = row.cells
    first = first.lstrip("#% ")
    return [first, *rest] if first or not row.cells[0] else rest


def _find_header(path: str, above: list[Row], width: int) -> int | None:
    # One name may be blank: a saved index column has none.
    full = [
        i
        for i, row in enumerate(above)
        if len(row.cells) >= width and row.filled >= max(min(2, width), width - 1)
        if not _is_units(row) and (row.numbers == 0 or _is_comment(row))
    ]
    if not full:
        return None
    exact = [i for i in full if len(_names(above[i])) == len(_names(above[full[-1]]))]
    plain = [i for i in exact if not _is_comment(above[i])]
    if len(plain) > 1 and width > 1:
        raise JsurrError(
            f"{path}, rows {above[plain[0]].line} and {above[plain[1]].line}: either could be the "
            "header. Keep one row of names, with only numbers below it."
        )
    return (plain or exact)[-1]
