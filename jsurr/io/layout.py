"""Where the table is in a file: its header and its runs, among titles, units and comments."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from jsurr.errors import JsurrError
from jsurr.io.cells import Row

_COMMENT_MARKS = ("#", "%")
_UNIT = re.compile(r"|-|\[.*\]|\(.*\)")


class Layout(NamedTuple):
    names: list[str]  # empty where the header is blank
    rows: list[Row]  # each with one cell for each name
    remarks: list[str]


def find_layout(path: Path, rows: list[Row]) -> Layout:
    shapes = Counter(row.filled for row in rows if row.numbers and not _is_comment(row))
    if not shapes:
        raise JsurrError(f"{path}: no runs found. Give one row of numbers for each run.")
    width = shapes.most_common(1)[0][0]
    if width < 2:
        raise JsurrError(
            f"{path}: only one column found. Give inputs and an output, separated by commas, "
            "semicolons, tabs or spaces."
        )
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
    remarks = []
    if skipped:
        lines = ", ".join(str(row.line) for row in skipped[:10])
        more = f" and {len(skipped) - 10} more" if len(skipped) > 10 else ""
        remarks.append(f"Skipped as titles, units or comments: row {lines}{more}.")
    return _align(path, names, runs, remarks)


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


def _find_header(path: Path, above: list[Row], width: int) -> int | None:
    # One name may be blank: a saved index column has none.
    full = [
        i
        for i, row in enumerate(above)
        if len(row.cells) >= width and row.filled >= max(2, width - 1)
        if not _is_units(row) and (row.numbers == 0 or _is_comment(row))
    ]
    if not full:
        return None
    exact = [i for i in full if len(_names(above[i])) == len(_names(above[full[-1]]))]
    plain = [i for i in exact if not _is_comment(above[i])]
    if len(plain) > 1:
        raise JsurrError(
            f"{path}, rows {above[plain[0]].line} and {above[plain[1]].line}: either could be the "
            "header. Keep one row of names, with only numbers below it."
        )
    return (plain or exact)[-1]


def _align(path: Path, names: list[str] | None, runs: list[Row], remarks: list[str]) -> Layout:
    """Check that every run fills the same columns, and drop the columns that are wholly empty."""
    lengths = Counter(len(row.cells) for row in runs)
    width = len(names) if names else lengths.most_common(1)[0][0]
    needed = max(i for i, name in enumerate(names) if name) + 1 if names else width
    for row in runs:
        if len(row.cells) < needed or any(row.cells[width:]):
            raise JsurrError(
                f"{path}, row {row.line}: {len(row.cells)} cells, where the table has {width} "
                "columns. Give each column one cell, with NaN for a failed output."
            )
    padded = [Row(row.line, (row.cells + [""] * width)[:width]) for row in runs]
    used = [j for j in range(width) if (names and names[j]) or any(row.cells[j] for row in padded)]
    if names is None:
        labels = [f"x{j}" for j in range(1, len(used))] + ["y"]
        remarks = [*remarks, f"No header: the columns are called x1 to x{len(used) - 1}, and y."]
    else:
        labels = [names[j] for j in used]
    return Layout(labels, [Row(row.line, [row.cells[j] for j in used]) for row in padded], remarks)
