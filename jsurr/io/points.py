"""A table of new points, matched to the inputs of fitted runs."""

from typing import NamedTuple

import numpy as np

from jsurr.io.frames import Frame, is_frame
from jsurr.io.grid import Source, read_grid
from jsurr.io.named_runs import NamedRuns, as_frame, with_header
from jsurr.io.roles import is_label, reject_summary_row
from jsurr.io.table import find_inputs


class Points(NamedTuple):
    x: np.ndarray
    frame: Frame  # the table's labels, and the inputs by name
    remarks: list[str]


def read_points(source: Source, runs: NamedRuns, sheet: str | None = None) -> Points:
    grid = with_header(read_grid(source, sheet), runs.input_names, runs.output_names)
    inputs = find_inputs(grid, runs.input_names)
    known = {name.casefold() for name in runs.output_names}
    others = [column for column in grid.columns if column not in inputs]
    labels = [c for c in others if c.name.casefold() not in known and is_label(c)]
    for column in labels:
        reject_summary_row(column)
    grid.check(inputs, [column for column in others if column not in labels])
    x = np.column_stack([c.as_input(own) for c, own in zip(inputs, runs.levels, strict=True)])

    frame, remarks = as_frame(x, runs.input_names, runs.levels), grid.remarks
    for place, column in enumerate(labels):
        frame.insert(place, column.name, list(column.cells))  # pyright: ignore[reportArgumentType]
    if is_frame(source):
        frame.index = source.index
    if not grid.has_header:
        remarks.append(f"No header: the columns are taken as {', '.join(grid.names)}.")
    if unused := [column.name for column in others if column not in labels]:
        remarks.append(f"Not inputs, and not used: {', '.join(unused)}.")
    return Points(x, frame, remarks)
