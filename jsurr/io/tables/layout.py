"""Where the table is in a sheet: its header, units and runs, among titles and comments."""

import itertools
import re
from collections import Counter
from typing import NamedTuple

from jsurr.errors import JsurrError
from jsurr.io.tables.cells import Row, Sheet, is_number, is_text

ROWS_TO_SAMPLE = 300
_BRACKETED = re.compile(r"-+|\[.*\]|\(.*\)")
_SYMBOL = r"""([pnuµμmcdhkMG]?(m|g|s|A|K|mol|N|Pa|J|Wh?|V|F|H|Hz|T|[lL]|rad|bar|[Oo]hm|Ω|eV)
    |[°%‰1-]|(°|deg)\s?[CF]?|C|t|h|min|sec|days?|years?|rpm|dB|ppm|cycles|in|ft|lbf?|[pk]si|kip)"""
_UNIT = re.compile(rf"({_SYMBOL}(\^?-?[\d²³])?[ ()*·./]*){{1,4}}", re.VERBOSE)


class Layout(NamedTuple):
    header: Row | None  # blank above a column of row numbers
    units: Row | None
    runs: list[Row]
    skipped: list[Row]  # titles, comments and notes


def find_layout(sheet: Sheet) -> Layout:
    rows = [row for row in sheet.rows if not row.is_comment]
    sample = list(itertools.islice((row for row in rows if row.has_numbers), ROWS_TO_SAMPLE))
    counts = Counter(j for row in sample for j, cell in enumerate(row.cells) if is_number(cell))
    numeric = sorted(j for j, count in counts.items() if 2 * count >= len(sample))
    first = next((row for row in sample if _is_run(row, numeric)), None)
    if first is None:
        raise JsurrError(f"{sheet.place}: no runs found. Give one row of numbers for each run.")
    _reject_second_header(sheet.place, rows)

    above = [row for row in sheet.rows if row.line < first.line]
    sample = [row for row in sample if row.line >= first.line]
    header = _named_header(sheet.place, above, sample, numeric)
    header = header or _numbered_header(sheet.place, sample)
    if header:
        runs = [row for row in rows if row.line > header.line]
    else:
        runs = list(itertools.dropwhile(_is_note, rows))
    below = [row for row in above if header and row.line > header.line]
    units = below[0] if below and _is_units(_uncommented(below[0])) else None
    runs = [row for row in runs if row is not units]
    while _is_note(runs[-1]) or (sheet.spaced and not runs[-1].has_numbers):
        runs.pop()
    used = {row.line for row in (header, units, *runs) if row}
    skipped = [row for row in sheet.rows if row.line not in used]
    return Layout(header, units and _uncommented(units), runs, skipped)


def _is_run(row: Row, numeric: list[int]) -> bool:
    cells = [row.at(j) for j in numeric]
    return not any(map(is_text, cells)) and 2 * sum(map(is_number, cells)) > len(cells)


def _is_note(row: Row) -> bool:
    return len(row.filled) == 1 and not row.has_numbers


def _is_units(row: Row) -> bool:
    known = [_BRACKETED.fullmatch(cell) or _UNIT.fullmatch(cell) for cell in row.filled]
    numbers = [cell for cell in row.cells if is_number(cell) and cell != "1"]
    return not numbers and any(map(is_text, row.cells)) and 2 * sum(map(bool, known)) >= len(known)


def _uncommented(row: Row) -> Row:
    """A % stays if it is part of a name, as in %Cr."""
    first, *rest = row.cells
    return Row(row.line, [re.sub(r"^(#+|%+(?=\s|$|\w+_id$|interface$))\s*", "", first), *rest])


def _named_header(place: str, above: list[Row], runs: list[Row], numeric: list[int]) -> Row | None:
    """The row above the runs that has a name for each of their columns."""
    found = [(row, _as_header(row, runs, numeric)) for row in above]
    plain = [header for row, header in found if header and not row.is_comment]
    # Below a row of words, a row that holds some numbers is a run with a mistake in it.
    headers = [header for header in plain if not header.has_numbers] or plain[:1]
    headers = headers or [header for _, header in found if header]
    if len(headers) > 1 and _is_units(headers[-1]):
        headers.pop()
    if len(headers) > 1 and plain and len(headers[-1].filled) > 1:
        raise JsurrError(
            f"{place}, rows {headers[-2].line} and {headers[-1].line}: either could be the header. "
            "Start the other with #, or put units in brackets."
        )
    return headers[-1] if headers else None


def _as_header(row: Row, runs: list[Row], numeric: list[int]) -> Row | None:
    cells, widest = _uncommented(row).cells, max(len(run.cells) for run in runs)
    if row.is_comment and not cells[0] and len(cells) > widest:
        cells = cells[1:]  # a space follows the mark
    row_numbers = [run.cells[0] for run in runs]
    if len(cells) == widest - 1 and _count_up(row_numbers):
        cells = ["", *cells]  # R and pandas leave out the name of their row numbers
    header = Row(row.line, cells)
    names = [header.at(j) for j in numeric if j > 0 or cells[0]]
    numbers = [name for name in names if is_number(name)]
    if any(cells[widest:]) or len(cells) <= numeric[-1] or 2 * names.count("") >= len(names):
        return None
    if all(map(_BRACKETED.fullmatch, header.filled)) or len(numbers) == len(names):
        return None
    starts_with_a_word = is_text(names[0]) and not names[0][0].isdigit()
    return header if not numbers or starts_with_a_word or _count_up(numbers, 0) else None


def _numbered_header(place: str, runs: list[Row]) -> Row | None:
    """Such as the 0,1,2 that pandas writes above an array."""
    first, *rest = runs
    if len(first.filled) < 2 or not rest or not _count_up(first.filled):
        return None
    if not all(cell.isdigit() for row in rest for cell in row.filled[:-1]) or not first.cells[0]:
        return first
    if first.cells[0] == "1":
        return None
    raise JsurrError(
        f"{place}, row {first.line}: it could be the columns' numbers or a run. Write names in "
        "its place, or above it."
    )


def _count_up(cells: list[str], *starts: int) -> bool:
    counts = ([str(i) for i in range(start, start + len(cells))] for start in starts or (0, 1))
    return cells in counts


def _reject_second_header(place: str, rows: list[Row]) -> None:
    seen = {}
    for row, following in itertools.pairwise(rows):
        if not row.has_numbers and following.has_numbers and len(row.filled) > 1:
            first = seen.setdefault(tuple(row.filled[:2]), row.line)
            if first != row.line:
                raise JsurrError(
                    f"{place}, row {row.line}: the header of row {first} comes again, as in a log "
                    "of several studies. Export the table once, or keep one header and each run "
                    "once."
                )
