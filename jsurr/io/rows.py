"""The rows of cells in a text file or a workbook."""

import csv
import io
import re
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import charset_normalizer

from jsurr.errors import JsurrError
from jsurr.io.cells import as_cell, is_number
from jsurr.io.frames import pandas
from jsurr.numerics.spelling import find_name

MAX_FILE_BYTES, MAX_CELLS = 200 * 2**20, 10**8
SEPARATORS = (",", ";", "\t", "|", " ")
# A table has too few letters for a guess by language, in which UTF-8 can pass for Korean.
ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ROWS_TO_SNIFF = 300
_LONE_SPACE = re.compile(r"\S \S")


class Row(NamedTuple):
    line: int  # counted from 1, as an editor or a spreadsheet shows it
    cells: list[str]

    @property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))


class Sheet(NamedTuple):
    place: str  # the file, and the sheet if it is one of several
    rows: list[Row]  # those that are not empty
    spaced: bool = False  # only spaces part its cells, so a blank one leaves no trace


def read_sheet(path: Path, sheet: str | None) -> Sheet:
    if path.suffix.lower() in WORKBOOKS:
        return _read_workbook(path, sheet)
    if sheet is not None:
        raise JsurrError(f"{path}: only a workbook has sheets. Leave out --sheet.")
    return _read_delimited(path)


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise JsurrError(f"{path}: {error.strerror}. Check the file's name and folder.") from None
    if len(data) > MAX_FILE_BYTES:
        raise JsurrError(
            f"{path}: larger than {MAX_FILE_BYTES >> 20} MB. Keep a subset of the runs."
        )
    return data


def read_text(path: Path) -> str:
    readings = charset_normalizer.from_bytes(read_bytes(path), cp_isolation=ENCODINGS, threshold=1)
    text = min(readings, key=lambda each: "utf_8" not in each.could_be_from_charset, default=None)
    if text is None:
        raise JsurrError(f"{path}: not a text file. Save it as CSV in UTF-8, or as .xlsx.")
    return str(text)


def _read_workbook(path: Path, wanted: str | None) -> Sheet:
    data = read_bytes(path)
    settings: Any = {"header": None, "dtype": object, "na_filter": False, "engine": "calamine"}
    try:
        if _is_too_large(data):
            raise ValueError("it is too large; look for stray cells far from the table")
        # pandas relies on a default that calamine deprecates, and neither choice matters here.
        with warnings.catch_warnings(action="ignore"):
            frames = pandas().read_excel(io.BytesIO(data), sheet_name=None, **settings)
    except Exception as error:
        raise JsurrError(f"{path}: not a readable workbook ({error}). Save it as CSV.") from None
    sheets = {
        str(name): _filled(enumerate(frame.to_numpy().tolist(), 1))
        for name, frame in frames.items()
    }
    names = list(sheets)
    if wanted is not None:
        names = [names[find_name(wanted, names, str(path), "sheet")]]
    names = [name for name in names if sum(row.numbers > 0 for row in sheets[name][:ROWS_TO_SNIFF])]
    if len(names) > 1:
        raise JsurrError(
            f"{path}: the sheets {', '.join(names)} all hold numbers. Choose one with --sheet."
        )
    if not names:
        return Sheet(str(path), [])
    return Sheet(f'{path}, sheet "{names[0]}"' if len(sheets) > 1 else str(path), sheets[names[0]])


def _is_too_large(data: bytes) -> bool:
    """The reader holds every cell up to a sheet's last, so a stray entry could fill the memory."""
    if not data.startswith(b"PK"):
        return False
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        heads = b"".join(book.open(n).read(4096) for n in book.namelist() if "worksheets/" in n)
        unpacked = sum(entry.file_size for entry in book.infolist())
    cells = [
        int(rows) * sum(26**i * (letter - 64) for i, letter in enumerate(reversed(letters)))
        for letters, rows in re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', heads)
    ]
    return max(cells, default=0) > MAX_CELLS or unpacked > 10 * MAX_FILE_BYTES


def _read_delimited(path: Path) -> Sheet:
    """Split by the separator that yields the most numbers."""
    lines = io.StringIO(read_text(path), newline=None).readlines()

    def clean_rows(separator: str) -> float:
        """Each row counts by its share of numbers, so a title counts for no separator."""
        rows = _split(lines[:ROWS_TO_SNIFF], separator)
        # Split at its decimal comma, "steel;alu;1,5" would seem to be half numbers.
        rows = [row for row in rows if len(row.cells) > 1 and ";" not in row.cells[0]]
        return sum(row.numbers / row.filled for row in rows)

    try:
        separator = max(SEPARATORS, key=clean_rows)
        return Sheet(str(path), _split(lines, separator), spaced=separator == " ")
    except csv.Error as error:
        raise JsurrError(f"{path}: {error}. Look for a quotation mark left open.") from None


def _filled(rows: Iterable[tuple[int, list]]) -> list[Row]:
    tidy = (Row(line, list(map(as_cell, cells))) for line, cells in rows)
    return [row for row in tidy if any(row.cells)]


def _split(lines: list[str], separator: str) -> list[Row]:
    # pandas.read_csv would pad a row that has lost a cell, and so hide the loss.
    spaced = separator == " "
    source = [line.replace("\t", " ").strip() for line in lines] if spaced else lines
    reader = csv.reader(source, delimiter=separator, skipinitialspace=True)
    rows = _filled((reader.line_num, cells) for cells in reader)
    return _keep_phrases(rows, lines) if spaced else rows


def _keep_phrases(rows: list[Row], lines: list[str]) -> list[Row]:
    """In aligned columns, one space may lie within a name, as in "Fly Ash"."""

    def at_wide_gaps(row: Row) -> Row:
        return Row(
            row.line, list(map(as_cell, re.split(r"\s{2,}|\t", lines[row.line - 1].strip())))
        )

    # Columns are aligned only if wide gaps alone set every number apart.
    runs = [(row, at_wide_gaps(row)) for row in rows[:ROWS_TO_SNIFF] if row.numbers]
    widths = Counter(len(wide.cells) for row, wide in runs if wide.numbers == row.numbers)
    if 2 * widths.total() <= len(runs):
        return rows
    [(width, _)] = widths.most_common(1)

    def best(row: Row) -> Row:
        if not _LONE_SPACE.search(lines[row.line - 1]):
            return row
        wide = at_wide_gaps(row)
        return wide if len(wide.cells) == width or 0 < row.numbers == wide.numbers else row

    return list(map(best, rows))
