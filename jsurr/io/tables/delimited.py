"""The rows of a text file."""

import csv
import io
import itertools
import re
from collections import Counter
from pathlib import Path

from jsurr.errors import JsurrError
from jsurr.io.reading import read_text
from jsurr.io.tables.cells import Row, Sheet, as_cell, is_number

# Each of these may lie within the cells of a file that an earlier one separates.
SEPARATORS = ("\t", ";", "|", ",")
LINES_TO_SAMPLE = 300
_WIDE_GAP = re.compile(r"\s{2,}|\t")


def read_delimited(path: Path) -> Sheet:
    lines = io.StringIO(read_text(path)).readlines()
    votes = Counter(filter(None, map(_separator_of, lines[:LINES_TO_SAMPLE])))
    separator = max((*SEPARATORS, " "), key=lambda each: votes[each])
    if separator == " ":
        return Sheet(str(path), _split_at_spaces(path, lines), spaced=True)
    return Sheet(str(path), _split(path, lines, separator))


def _separator_of(line: str) -> str | None:
    """The first that sets the line's numbers apart. A title or a comment has none."""
    if line.lstrip().startswith(("# ", "% ")):
        return None
    line = re.sub(r"\s*([;|,])\s*", r"\1", re.sub(r'"[^"]*"', "0", line))
    for separator in (*SEPARATORS, " "):
        cells = [cell.strip() for cell in line.split(separator if separator != " " else None)]
        # Numbers that spaces part may have decimal commas, or a few tabs among the spaces.
        is_false = separator in ",\t" and any(map(_holds_numbers, cells))
        if len(cells) > 1 and any(map(is_number, cells)) and not is_false:
            return separator
    return None


def _holds_numbers(cell: str) -> bool:
    return len(words := cell.split()) > 1 and all(map(is_number, words))


def _split(path: Path, lines: list[str], separator: str) -> list[Row]:
    # pandas.read_csv would pad a row that has lost a cell, and so hide the loss.
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows, line = [], 1
    try:
        for cells in reader:
            # A quoted cell may have several lines, but not whole rows.
            within = sum(cell.count(separator) for cell in cells if "\n" in cell)
            if reader.line_num > line and (separator == " " or within >= max(1, len(cells) - 1)):
                raise csv.Error
            rows.append(Row(line, list(map(as_cell, cells))))
            line = reader.line_num + 1
    except csv.Error:
        raise JsurrError(
            f"{path}, row {line}: a cell opens a quotation mark, and runs on into the next rows. "
            "Close the quotation, or delete the mark."
        ) from None
    return [row for row in rows if any(row.cells)]


def _split_at_spaces(path: Path, lines: list[str]) -> list[Row]:
    """In aligned columns, one space may lie within a cell, as in "Fly Ash" or "DP 0"."""
    rows = _split(path, [line.replace("\t", " ").strip() + "\n" for line in lines], " ")
    if rows and re.fullmatch(r"%\w+_id", rows[0].cells[0]):
        return rows  # Dakota's cells hold no spaces, and a long one leaves no wide gap

    def at_wide_gaps(row: Row) -> Row:
        cells = list(map(as_cell, _WIDE_GAP.split(lines[row.line - 1].strip())))
        words = [word for cell in cells if " " in cell for word in cell.split()]
        joins_numbers = any(is_number(word) and not word.isdigit() for word in words)
        is_quoted = any(cell.startswith('"') or ' "' in cell for cell in cells)
        is_sound = len(cells) > 1 and not joins_numbers and not any(map(_holds_numbers, cells))
        return Row(row.line, cells) if is_sound and not is_quoted else row

    pairs = [(row, at_wide_gaps(row)) for row in rows]
    # The header and the runs settle the width, and the titles above them do not.
    of_words = [i for i, (_, wide) in enumerate(pairs[: len(pairs) // 2]) if not wide.has_numbers]
    table = pairs[max(of_words, default=0) :]
    widths = Counter(width for pair in table for width in {len(row.cells) for row in pair})
    width = max(sorted(widths), key=lambda each: widths[each], default=0)
    full_runs = (wide for _, wide in pairs if len(wide.cells) == width and wide.has_numbers)
    has_phrases = any(" " in cell for run in full_runs for cell in run.cells)

    def best(by_words: Row, wide: Row) -> Row:
        # Where cells hold spaces, a run that has lost a cell could reach the width by its words.
        fits = len(by_words.cells) == width and not (has_phrases and wide.has_numbers)
        return by_words if fits else wide

    return list(itertools.starmap(best, pairs))
