"""One column's cells as numbers or levels, with errors that name the row."""

import dataclasses
import functools
import re
import shlex
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from jsurr.errors import JsurrError
from jsurr.io.tables.cells import as_cell, is_level, is_missing, level_key, to_numbers

_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")
_DURATION = re.compile(r"(\d+):(\d\d):(\d\d(?:\.\d+)?)")


def rows_where(condition: np.ndarray) -> list[int]:
    return np.flatnonzero(condition).tolist()


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    place: str
    name: str
    lines: Sequence[Any]  # each row's number, or its label in a DataFrame
    values: Sequence[str] | np.ndarray  # the cells; or numbers, from a DataFrame
    unit: str = ""
    alias: str = ""  # another name that finds it, such as Workbench's P1
    hidden: bool = False

    @functools.cached_property
    def cells(self) -> Sequence[str]:
        return list(map(str, self.values)) if isinstance(self.values, np.ndarray) else self.values

    @functools.cached_property
    def numbers(self) -> np.ndarray:
        """NaN where a cell is no number."""
        return self.values if isinstance(self.values, np.ndarray) else to_numbers(self.values)

    @functools.cached_property
    def text_rows(self) -> list[int]:
        """Those that hold something, but no finite number."""
        others = rows_where(~np.isfinite(self.numbers))
        return [i for i in others if not is_missing(self.cells[i])]

    @property
    def is_clock(self) -> bool:
        """Whether it holds h:mm:ss, which is a duration or a time of day."""
        return bool(self.text_rows) and all(
            _DURATION.fullmatch(self.cells[i]) for i in self.text_rows
        )

    @property
    def is_empty(self) -> bool:
        return np.isnan(self.numbers).all().item() and not any(map(is_level, self.cells))

    def timed(self) -> "Column":
        """In seconds, if it holds h:mm:ss."""
        if not self.is_clock:
            return self
        parts = [
            match.groups() if (match := _DURATION.fullmatch(c)) else ["nan"] * 3 for c in self.cells
        ]
        return dataclasses.replace(self, values=np.array(parts, float) @ [3600, 60, 1], unit="s")

    def reject(self, row: int, fault: str, remedy: str) -> NoReturn:
        cell = self.cells[row]
        found = f'"{cell[:40]}" {fault}' if cell else "the cell is empty"
        raise JsurrError(
            f'{self.place}, row {self.lines[row]}, column "{self.name}": {found}. {remedy}'
        )

    def as_output(self) -> np.ndarray:
        for row in self.text_rows:
            cell = self.cells[row]
            remedy = "Write a plain number, with no unit or thousands separator."
            if np.isnan(self.numbers).all():
                remedy += " Or name another column with --output."
            elif not cell.lstrip("+-")[:1].isdigit():
                remedy = f"If it marks a failed run, add --failed {shlex.quote(cell[:40])}."
            self.reject(row, "is not a number", remedy)
        return self.numbers

    def as_input(self, levels: Sequence[str] = ()) -> np.ndarray:
        """For a category, the place of each cell among its ``levels``."""
        if levels:
            return self._codes(levels)
        for row in self.text_rows:
            remedy = "Write a plain number, with no unit or thousands separator."
            if 2 * len(self.text_rows) > len(self.lines):
                remedy += " Or name the column with --category or --ignore."
            self.reject(row, "is not a number", remedy)
        for row in rows_where(np.isnan(self.numbers)):
            remedy = "Fill it in or delete the row; or name the column with --output or --ignore."
            self.reject(row, "is not a number", remedy)
        return self.numbers

    def levels(self) -> tuple[str, ...]:
        """Sorted, so that the order of the rows does not matter."""
        spellings = {level_key(cell): cell for cell in sorted(set(self.cells), reverse=True)}
        keys = sorted(spellings, key=lambda key: (isinstance(key, str), key))
        return tuple(spellings[key] for key in keys if is_level(spellings[key]))

    def _codes(self, levels: Sequence[str]) -> np.ndarray:
        known = {level_key(as_cell(level)): code for code, level in enumerate(levels)}
        codes = {cell: known.get(level_key(cell), -1) for cell in set(self.cells)}
        found = np.array([codes[cell] for cell in self.cells], float)
        for row in rows_where(found < 0):
            self.reject(row, "is not a known level", f"Write one of {', '.join(levels)}.")
        return found


def check_decimal_marks(columns: Sequence[Column]) -> None:
    """A comma is a decimal mark only if nothing in the file suggests that it groups thousands."""

    def numbers_with(mark: str) -> list[tuple[Column, int]]:
        marked = (column for column in columns if mark in "".join(column.cells))
        rows = ((c, i) for c in marked for i in rows_where(np.isfinite(c.numbers)))
        return [(column, row) for column, row in rows if mark in column.cells[row]]

    if not (commas := numbers_with(",")):
        return
    points = numbers_with(".")
    doubtful = [(c, row) for c, row in commas + points if _MAYBE_THOUSANDS.fullmatch(c.cells[row])]
    if doubtful and (points or len(doubtful) == len(commas)):
        column, row = doubtful[0]
        column.reject(
            row,
            "is ambiguous, since its mark could stand for decimals or thousands",
            "Save the file with decimal points and no thousands separators.",
        )
