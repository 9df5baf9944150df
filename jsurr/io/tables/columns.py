"""A file or a DataFrame as named columns."""

import dataclasses
import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn, TypeAlias

import numpy as np

from jsurr.checks.spelling import find_name
from jsurr.checks.values import as_instance, as_names
from jsurr.errors import JsurrError
from jsurr.io.frames import Frame, is_frame, pandas
from jsurr.io.tables.cells import (
    Row,
    Sheet,
    as_cell,
    listed,
)
from jsurr.io.tables.column import Column, check_decimal_marks
from jsurr.io.tables.delimited import read_delimited
from jsurr.io.tables.layout import find_layout
from jsurr.io.tables.summaries import count_summaries
from jsurr.io.tables.workbook import WORKBOOKS, read_workbook

Source: TypeAlias = "str | os.PathLike | Frame"
_WORKBENCH_PARAMETER = re.compile(r"(P\d+) - (.+?)(?: \[(.*)\])?")


@dataclasses.dataclass(frozen=True)
class Columns:
    place: str
    columns: list[Column]
    named: bool = True  # False if the columns have only numbers, or no header at all
    remarks: Sequence[str] = ()  # on what was skipped
    short: Sequence[Row] = ()  # in aligned columns, the rows that end early

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    def find(self, names: Sequence[str]) -> list[Column]:
        """By name or alias, in any letter case."""
        aliases = {c.alias.casefold(): c.name for c in self.columns if c.alias}
        wanted = (n if n in self.names else aliases.get(n.casefold(), n) for n in as_names(names))
        places = (find_name(name, self.names, self.place, "column") for name in wanted)
        return [self.columns[j] for j in dict.fromkeys(places)]

    def renamed(self, names: Sequence[str]) -> "Columns":
        pairs = zip(self.columns, names, strict=True)
        return dataclasses.replace(self, columns=[dataclasses.replace(c, name=n) for c, n in pairs])

    def check(self, inputs: Sequence[Column], outputs: Sequence[Column]) -> None:
        """Refuse what could be read in two ways."""
        first_output = min(map(self.columns.index, outputs), default=0)
        for row in self.short:
            # With every output blank it is a failed run. Otherwise any cell may be the lost one.
            if len(row.cells) > first_output:
                _reject_length(self.place, row, len(self.columns))
        check_decimal_marks([c for c in (*inputs, *outputs) if isinstance(c.values, Sequence)])


def read_columns(source: Source, sheet: str | None = None) -> Columns:
    if is_frame(source):
        table = _from_frame(source)
    else:
        path = Path(as_instance("A table", source, str | os.PathLike, '"runs.csv"'))
        if (is_workbook := path.suffix.lower() in WORKBOOKS) or sheet is None:
            table = _from_sheet(read_workbook(path, sheet) if is_workbook else read_delimited(path))
        else:
            raise JsurrError(f"{path}: only a workbook has sheets. Leave out --sheet.")
    for j, name in enumerate(names := table.names):
        if name in names[:j] or (j > 0 and not name):
            fault = f'repeats the name "{name}"' if name else "has no name"
            raise JsurrError(f"{table.place}: column {j + 1} {fault}. Give each its own name.")
    return _without_summaries(table, in_a_file=not is_frame(source))


def _without_summaries(table: Columns, in_a_file: bool) -> Columns:
    if not (count := count_summaries(table.columns, in_a_file)):
        return table
    lines = list(table.columns[0].lines[-count:])
    return dataclasses.replace(
        table,
        columns=[
            dataclasses.replace(column, lines=column.lines[:-count], values=column.values[:-count])
            for column in table.columns
        ],
        remarks=[*table.remarks, f"Skipped as a summary, and not a run: row {listed(lines)}."],
        short=[row for row in table.short if row.line not in lines],
    )


def default_names(count: int) -> list[str]:
    return [*(f"x{j}" for j in range(1, count)), "y"]


def _from_frame(frame: Frame) -> Columns:
    place = "the DataFrame"
    if frame.empty:
        raise JsurrError(f"{place} is empty. Give one row of numbers for each run.")

    def column(name: str, series: Any) -> Column:
        if series.dtype.kind == "m":
            return Column(place, name, lines, series.dt.total_seconds().to_numpy(float), "s")
        if series.dtype.kind in "iuf":
            return Column(place, name, lines, series.to_numpy(float, na_value=np.nan))
        cells = ["" if gap else as_cell(v) for v, gap in zip(series, series.isna(), strict=True)]
        return Column(place, name, lines, cells)

    named, lines = not isinstance(frame.columns, pandas().RangeIndex), frame.index.tolist()
    names = map(as_cell, frame.columns) if named else default_names(frame.shape[1])
    return Columns(place, [column(name, frame.iloc[:, j]) for j, name in enumerate(names)], named)


def _from_sheet(sheet: Sheet) -> Columns:
    header, units, rows, skipped = find_layout(sheet)
    remarks = list(sheet.remarks)
    if skipped:
        remarks.append(f"Skipped as titles or comments: row {listed([r.line for r in skipped])}.")

    width = len(header.cells) if header else Counter(len(r.cells) for r in rows).most_common()[0][0]
    needed = max(j for j in range(width) if header.at(j)) + 1 if header else width
    short = [row for row in rows if len(row.cells) < needed]
    for row in rows:
        is_too_short = len(row.cells) < needed and not (sheet.spaced and row.has_numbers)
        if is_too_short or any(row.cells[width:]):
            _reject_length(sheet.place, row, width)

    cells = list(zip(*((row.cells + [""] * width)[:width] for row in rows), strict=True))
    used = [j for j in range(width) if (header and header.at(j)) or any(cells[j])]
    names = [header.at(j) for j in used] if header else default_names(len(used))
    lines = [row.line for row in rows]
    columns = [
        Column(
            sheet.place,
            name,
            lines,
            cells[j],
            unit=re.sub(r"^[\[(]?-*[\])]?$|^[\[(](.*)[\])]$", r"\1", units.at(j) if units else ""),
            alias=name[1:] if name.startswith("%") else "",
            hidden=j in sheet.hidden_columns,
        )
        for name, j in zip(names, used, strict=True)
    ]
    named = header is not None and not all(map(str.isdigit, header.filled))
    return Columns(sheet.place, _with_workbench_names(columns, skipped), named, remarks, short)


def _with_workbench_names(columns: list[Column], comments: list[Row]) -> list[Column]:
    """Ansys Workbench heads a column P1, and says "P1 - gap [mm]" in a comment above."""
    cells = (cell.lstrip("# ") for row in comments for cell in row.cells)
    known = {found[1]: found for found in map(_WORKBENCH_PARAMETER.fullmatch, cells) if found}
    uses = Counter(found[2] for found in known.values())

    def renamed(column: Column) -> Column:
        if not (found := known.get(column.name)):
            return column
        name = found[2] if uses[found[2]] == 1 else f"{found[1]} - {found[2]}"
        return dataclasses.replace(column, name=name, unit=found[3] or "", alias=column.name)

    return list(map(renamed, columns))


def _reject_length(place: str, row: Row, width: int) -> NoReturn:
    remedy = "Give each column one cell, with NaN for a failed output."
    if not row.has_numbers:
        remedy = "If it is the header, give each column one name. If it is a note, start it with #."
    raise JsurrError(
        f"{place}, row {row.line}: {len(row.cells)} cells, where the table has {width} columns. "
        + remedy
    )
