"""The rows of a workbook's sheet."""

import datetime
import io
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from jsurr.checks.spelling import find_name
from jsurr.errors import JsurrError
from jsurr.io.reading import MAX_FILE_BYTES, read_bytes
from jsurr.io.tables.cells import Row, Sheet, as_cell, listed

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
MAX_CELLS = 10**8


def read_workbook(path: Path, wanted: str | None) -> Sheet:
    """The sheet that is ``wanted``, or else the only visible one with numbers."""
    data = read_bytes(path)
    try:
        # The readers warn of merged cells and styles, which do not matter here.
        with warnings.catch_warnings(action="ignore"):
            return _chosen_sheet(path, data, wanted)
    except JsurrError:
        raise
    except Exception as error:
        raise JsurrError(f"{path}: not a readable workbook ({error}). Save it as CSV.") from None


def _chosen_sheet(path: Path, data: bytes, wanted: str | None) -> Sheet:
    sheets_xml = _sheets_xml(data)
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    names = [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    if wanted is not None:
        names = [book.sheet_names[find_name(wanted, book.sheet_names, str(path), "sheet")]]
    values = {name: book.get_sheet_by_name(name).to_python(skip_empty_area=False) for name in names}
    rows = {name: _as_rows(each) for name, each in values.items()}
    names = [name for name in names if any(row.has_numbers for row in rows[name])]
    if len(names) > 1:
        raise JsurrError(
            f"{path}: the sheets {', '.join(names)} all hold numbers. Choose one with --sheet."
        )
    if not names:
        return Sheet(str(path), [])

    [name], hidden_columns, remarks = names, [], []
    if any(isinstance(cell, datetime.timedelta) for row in values[name] for cell in row):
        remarks.append("Durations are read in seconds.")
    if not sheets_xml:
        remarks.append("If it has hidden columns, they are read too. In .xlsx they are left out.")
    elif re.search(rb'hidden="(1|true)"', sheets_xml):
        hidden_columns, hidden_rows = _hidden(data, name)
        if hidden_rows := [row.line for row in rows[name] if row.line in hidden_rows]:
            remarks.append(f"Hidden rows are read too: row {listed(hidden_rows)}.")
    place = f'{path}, sheet "{name}"' if len(sheets) > 1 else str(path)
    return Sheet(place, rows[name], hidden_columns=hidden_columns, remarks=remarks)


def _as_rows(values: list[list[Any]]) -> list[Row]:
    def cell(value: Any) -> str:
        if isinstance(value, datetime.timedelta):
            value = value.total_seconds()
        return repr(value).removesuffix(".0") if isinstance(value, float) else as_cell(value)

    rows = (Row(line, list(map(cell, row))) for line, row in enumerate(values, 1))
    return [row for row in rows if any(row.cells)]


def _sheets_xml(data: bytes) -> bytes:
    """Empty for other formats than .xlsx. A stray cell far out would fill the reader's memory."""
    if not data.startswith(b"PK"):
        return b""
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        if sum(entry.file_size for entry in book.infolist()) > 10 * MAX_FILE_BYTES:
            raise ValueError("it is too large")
        xml = b"".join(book.read(n) for n in book.namelist() if re.search(r"sheets/.*xml$", n))
    for letters, rows in re.findall(rb'dimension ref="\w+:([A-Z]+)(\d+)"', xml):
        columns = sum(26**i * (letter - 64) for i, letter in enumerate(reversed(letters)))
        if columns * int(rows) > MAX_CELLS:
            raise ValueError("it is too large; look for stray cells far from the table")
    return xml


def _hidden(data: bytes, name: str) -> tuple[list[int], set[int]]:
    """Columns from 0, and rows from 1. Calamine cannot tell, and openpyxl is slow."""
    import openpyxl

    sheet: Any = openpyxl.load_workbook(io.BytesIO(data))[name]
    spans = [range(c.min - 1, c.max) for c in sheet.column_dimensions.values() if c.hidden]
    rows = {line for line, row in sheet.row_dimensions.items() if row.hidden}
    return [column for span in spans for column in span], rows
