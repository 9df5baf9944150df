"""A table of new points, matched to the inputs of fitted runs."""

from typing import NamedTuple

import numpy as np

from jsurr.io.frames import Frame, is_frame
from jsurr.io.named_runs import NamedRuns, as_frame
from jsurr.io.tables.columns import Source, read_columns
from jsurr.io.tables.roles import is_label
from jsurr.io.tables.runs import with_names
from jsurr.io.tables.table import find_inputs


class Points(NamedTuple):
    x: np.ndarray
    frame: Frame  # the table's labels, and the inputs by name
    remarks: list[str]


def read_points(source: Source, runs: NamedRuns, sheet: str | None = None) -> Points:
    table = with_names(read_columns(source, sheet), runs.input_names, runs.output_names)
    inputs = find_inputs(table, runs.input_names)
    known = {name.casefold() for name in runs.output_names}
    others = [column for column in table.columns if column not in inputs]
    labels = [c for c in others if c.name.casefold() not in known and is_label(c)]
    table.check(inputs, [column for column in others if column not in labels])
    pairs = zip(inputs, runs.levels, strict=True)
    x = np.column_stack([column.timed().as_input(levels) for column, levels in pairs])

    frame, remarks = as_frame(x, runs.input_names, runs.levels), list(table.remarks)
    for place, column in enumerate(labels):
        frame.insert(place, column.name, list(column.cells))  # pyright: ignore[reportArgumentType]
    if is_frame(source):
        frame.index = source.index
    if not table.named:
        remarks.append(f"No header: the columns are taken as {', '.join(table.names)}.")
    if unused := [column.name for column in others if column not in labels]:
        remarks.append(f"Not inputs, and not used: {', '.join(unused)}.")
    return Points(x, frame, remarks)
