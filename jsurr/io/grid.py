"""A file or a DataFrame as named columns, whose errors name the row."""

import dataclasses
import functools
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np

from jsurr.errors import JsurrError
from jsurr.io.cells import as_cell, is_level, is_missing, level_key, to_numbers
from jsurr.io.frames import Frame, is_frame, pandas
from jsurr.io.layout import Layout, find_layout
from jsurr.io.rows import Row, Sheet, read_sheet
from jsurr.numerics.checks import as_instance

Source: TypeAlias = "str | os.PathLike | Frame"
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9]\d{0,2}[,.]\d{3}")


def rows_where(condition: np.ndarray) -> list[int]:
    return np.flatnonzero(condition).tolist()


@dataclasses.dataclass(frozen=True, eq=False)
class Column:
    place: str
    name: str
    lines: Sequence[Any]  # each row's number, or its label in a DataFrame
    values: Sequence[str] | np.ndarray  # the cells; or numbers, from a DataFrame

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

    def reject(self, row: int, fault: str, remedy: str) -> NoReturn:
        cell = self.cells[row]
        found = f'"{cell[:40]}" {fault}' if cell else "the cell is empty"
        raise JsurrError(
            f'{self.place}, row {self.lines[row]}, column "{self.name}": {found}. {remedy}'
        )

    def as_output(self) -> np.ndarray:
        for row in self.text_rows:
            remedy = "Write a plain number, or leave it blank if the run failed."
            if np.isnan(self.numbers).all():
                remedy = "Write plain numbers, or name another column with --output."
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
            self.reject(row, "is not a number", "Fill it in, or delete the row.")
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


@dataclasses.dataclass(frozen=True)
class Grid:
    place: str
    columns: list[Column]
    has_header: bool = True
    skipped: Sequence[Row] = ()  # titles, units and comments
    short: Sequence[Row] = ()  # in aligned columns, the rows that end early

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def remarks(self) -> list[str]:
        if not self.skipped:
            return []
        lines = ", ".join(str(row.line) for row in self.skipped[:10])
        more = f" and {len(self.skipped) - 10} more" if len(self.skipped) > 10 else ""
        return [f"Skipped as titles, units or comments: row {lines}{more}."]

    def renamed(self, names: Sequence[str]) -> "Grid":
        pairs = zip(self.columns, names, strict=True)
        return dataclasses.replace(self, columns=[dataclasses.replace(c, name=n) for c, n in pairs])

    def check(self, inputs: Sequence[Column], outputs: Sequence[Column]) -> None:
        """Refuse what could be read in two ways."""
        first_output = min(map(self.columns.index, outputs), default=0)
        for row in self.short:
            # With every output blank it is a failed run. Otherwise any cell may be the lost one.
            if len(row.cells) > first_output:
                _reject_length(self.place, row, len(self.columns))
        _check_decimal_marks([c for c in (*inputs, *outputs) if isinstance(c.values, Sequence)])


def read_grid(source: Source, sheet: str | None = None) -> Grid:
    if is_frame(source):
        grid = _from_frame(source)
    else:
        found = read_sheet(
            Path(as_instance("A table", source, str | os.PathLike, '"runs.csv"')), sheet
        )
        grid = _from_layout(found, find_layout(found))
    for j, name in enumerate(names := grid.names):
        if name in names[:j] or (j > 0 and not name):
            fault = f'repeats the name "{name}"' if name else "has no name"
            raise JsurrError(f"{grid.place}: column {j + 1} {fault}. Give each its own name.")
    return grid


def _default_names(count: int) -> list[str]:
    return [*(f"x{j}" for j in range(1, count)), "y"]


def _from_frame(frame: Frame) -> Grid:
    place = "the DataFrame"
    if frame.empty:
        raise JsurrError(f"{place} is empty. Give one row of numbers for each run.")

    def values(series: Any) -> Sequence[str] | np.ndarray:
        if series.dtype.kind in "iuf":
            return series.to_numpy(float, na_value=np.nan)
        return ["" if gap else as_cell(v) for v, gap in zip(series, series.isna(), strict=True)]

    has_header = not isinstance(frame.columns, pandas().RangeIndex)
    names = map(as_cell, frame.columns) if has_header else _default_names(frame.shape[1])
    lines = frame.index.tolist()
    columns = [Column(place, name, lines, values(frame.iloc[:, j])) for j, name in enumerate(names)]
    return Grid(place, columns, has_header)


def _from_layout(sheet: Sheet, layout: Layout) -> Grid:
    """Check that every run fills the same columns, and drop those that are wholly empty."""
    names, rows, skipped = layout
    width = len(names) if names else Counter(len(row.cells) for row in rows).most_common(1)[0][0]
    needed = max(j for j, name in enumerate(names) if name) + 1 if names else width
    short = [row for row in rows if len(row.cells) < needed]
    for row in rows:
        if any(row.cells[width:]) or (len(row.cells) < needed and not sheet.spaced):
            _reject_length(sheet.place, row, width)
    if len(short) == len(rows):
        _reject_length(sheet.place, short[0], width)
    cells = list(zip(*((row.cells + [""] * width)[:width] for row in rows), strict=True))
    used = [j for j in range(width) if (names and names[j]) or any(cells[j])]
    labels = [names[j] for j in used] if names else _default_names(len(used))
    lines = [row.line for row in rows]
    columns = [Column(sheet.place, n, lines, cells[j]) for n, j in zip(labels, used, strict=True)]
    return Grid(sheet.place, columns, names is not None, skipped, short)


def _reject_length(place: str, row: Row, width: int) -> NoReturn:
    raise JsurrError(
        f"{place}, row {row.line}: {len(row.cells)} cells, where the table has {width} columns. "
        "Give each column one cell, with NaN for a failed output."
    )


def _check_decimal_marks(columns: Sequence[Column]) -> None:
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
