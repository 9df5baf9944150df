"""Rows of cells, and what a cell holds: a number, nothing, or text."""

import contextlib
import math
import re
import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

# A spreadsheet takes a cell that starts with one of these for a formula, unless a ' comes first.
FORMULA_STARTS = ("=", "+", "-", "@")

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d+|\.)?|[.,]\d+)([ed][+-]?\d+)?", re.ASCII)
_NOT_PLAIN = re.compile(r"[^0-9eE+.-]")
# Unlike the other words for a gap, these may name a level, as for a coating.
_MAYBE_LEVELS = {"na", "none", "null"}
# NaN as C and Fortran print it, and the errors of spreadsheets.
_MISSING = re.compile(r"|[+-]?(nan(\(\w*\))?|1\.#(ind|[qs]nan)0*)|#?n/a|#nv|#[a-z/0]+[!?]")


class Row(NamedTuple):
    line: int  # counted from 1, as an editor or a spreadsheet shows it
    cells: list[str]

    @property
    def has_numbers(self) -> bool:
        return any(map(is_number, self.cells))

    @property
    def filled(self) -> list[str]:
        return [cell for cell in self.cells if cell]

    @property
    def is_comment(self) -> bool:
        # A spreadsheet's #N/A and a label such as #12 belong to a run.
        first = self.cells[0]
        return first.startswith(("#", "%")) and not (is_missing(first) or first[1:].isdigit())

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


class Sheet(NamedTuple):
    place: str  # the file, and the sheet if it is one of several
    rows: list[Row]  # those that are not empty
    spaced: bool = False  # only spaces part its cells, so a blank one leaves no trace
    hidden_columns: Sequence[int] = ()
    remarks: Sequence[str] = ()


def listed(items: Sequence[object], most: int = 10) -> str:
    more = f" and {len(items) - most} more" if len(items) > most else ""
    return ", ".join(map(str, items[:most])) + more


def _plain(cell: str) -> str:
    return cell.lower().replace("\N{MINUS SIGN}", "-")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(_plain(cell)) is not None


def is_missing(cell: str) -> bool:
    return _MISSING.fullmatch(cell.lower()) is not None or cell.lower() in _MAYBE_LEVELS


def is_text(cell: str) -> bool:
    return not (is_number(cell) or is_missing(cell))


def is_level(cell: str) -> bool:
    return not is_missing(cell) or cell.lower() in _MAYBE_LEVELS


def to_number(cell: str) -> float:
    """With a decimal point or comma, and an exponent in E or D. NaN for any other cell."""
    return float(_plain(cell).replace(",", ".").replace("d", "e")) if is_number(cell) else math.nan


def to_numbers(cells: Sequence[str]) -> np.ndarray:
    """``to_number`` of each. NumPy reads a column of plain numbers ten times as fast."""
    if not _NOT_PLAIN.search("".join(cells)):
        with contextlib.suppress(ValueError):
            return np.array(cells, float)
    return np.array([to_number(cell) for cell in cells])


def as_cell(value: object) -> str:
    """With single spaces, and without the mark that ``as_text_cell`` adds."""
    cell = " ".join(str(value).split())
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def as_text_cell(text: str) -> str:
    """A cell that no spreadsheet takes for a formula."""
    return "'" * (text.lstrip().startswith(FORMULA_STARTS) and not is_number(text)) + text


def level_key(cell: str) -> str | float:
    """Equal for two spellings of a category's level: Steel and STEEL, or 2 and 2.0."""
    if is_number(cell):
        return to_number(cell)
    return unicodedata.normalize("NFKC", cell).casefold().removesuffix(".")
