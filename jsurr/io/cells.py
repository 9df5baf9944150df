"""From a text file to rows of cells, and from a cell to a number."""

import csv
import io
import re
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from jsurr.errors import JsurrError
from jsurr.io.writing import FORMULA_STARTS

MAX_FILE_BYTES = 200 * 2**20
SEPARATORS = (",", ";", "\t", "|", " ")
LINES_TO_SNIFF = 200

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+|\.)?|[.,]\d+)([ed][+-]?\d+)?", re.ASCII)
_MISSING = {"", "nan", "-nan", "na", "n/a", "#n/a", "#nv", "null", "none"}


class Row(NamedTuple):
    line: int  # counted from 1, as an editor or a spreadsheet shows it
    cells: list[str]

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


def _plain(cell: str) -> str:
    return cell.lower().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_plain(cell)) is not None


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def to_number(cell: str) -> float:
    """A cell that ``is_number``: with a decimal point or comma, and an exponent in E or D."""
    return float(_plain(cell).replace(",", ".").replace("d", "e"))


def read_rows(path: Path) -> list[Row]:
    """The rows that are not empty, split by the separator that yields the most numbers."""
    text = read_text(path)
    lines = io.StringIO(text, newline=None).readlines()

    def clean_rows(separator: str) -> float:
        """Each row counts by its share of numbers, so a title counts for no separator."""
        rows = _split(lines[:LINES_TO_SNIFF], separator)
        return sum(row.numbers / row.filled for row in rows if len(row.cells) > 1)

    try:
        return _split(lines, max(SEPARATORS, key=clean_rows))
    except csv.Error as error:
        raise JsurrError(f"{path}: {error}. Look for a quotation mark left open.") from None


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise JsurrError(f"{path}: {error.strerror}. Check the file's name and folder.") from None
    if len(data) > MAX_FILE_BYTES:
        raise JsurrError(
            f"{path}: larger than {MAX_FILE_BYTES >> 20} MB. Keep a subset of the runs."
        )
    text = charset_normalizer.from_bytes(data).best()
    if text is None:
        raise JsurrError(f"{path}: not a text file. Save the sheet as CSV.")
    return str(text)


def _tidy(cell: str) -> str:
    cell = " ".join(cell.split())
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def _split(lines: list[str], separator: str) -> list[Row]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = (Row(reader.line_num, list(map(_tidy, cells))) for cells in reader)
    return [row for row in rows if row.filled]
