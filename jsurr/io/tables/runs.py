"""``read_runs``: a table, joined to its problem file."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from jsurr.checks.spelling import find_name
from jsurr.checks.values import as_names
from jsurr.errors import JsurrError
from jsurr.inputs.discrete import are_whole, whole_inputs
from jsurr.io.named_runs import NamedRuns
from jsurr.io.output_range import NOT_LIMITS, OutputRange
from jsurr.io.problem_file import ProblemFile, read_problem
from jsurr.io.tables.column import Column, rows_where
from jsurr.io.tables.columns import Columns, Source, default_names, read_columns
from jsurr.io.tables.groups import read_groups
from jsurr.io.tables.table import Choices, Table, as_table


def read_runs(
    source: Source,
    problem: str | Path | None = None,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    inputs: Sequence[str] = (),
    categories: Sequence[str] = (),
    failed: Sequence[str | float] = (),
    lower: Sequence[str] = (),
    groups: Sequence[str] = (),
    sheet: str | None = None,
) -> NamedRuns:
    """``read_table``, with the columns in the order of the problem file if there is one.

    ``lower`` names the outputs whose small values are the bad ones. ``groups`` names the columns
    that tell families of runs apart, or is "none"; by default they are found from the inputs.
    """
    columns, choices = (
        read_columns(source, sheet),
        Choices(outputs, ignore, inputs, categories, failed),
    )
    if problem is None:
        table, distributions, tails, ranges = as_table(columns, choices), None, {}, ()
    elif categories:
        raise JsurrError(f'{problem}: give a category there, as distribution = "category".')
    else:
        stated = read_problem(problem)
        everything = [*stated.inputs.names, *(stated.outputs or ["y"])]
        if len(columns.names) == len(everything) and not set(stated.inputs.names) <= set(
            columns.names
        ):
            columns = with_names(columns, everything, ())
        table, ranges = _as_stated(columns, choices, stated)
        distributions, tails = stated.inputs, stated.outputs

    lowered = [find_name(name, table.outputs, "--lower", "output") for name in as_names(lower)]
    labels, remarks = read_groups(columns, as_names(groups), table)
    return NamedRuns(
        tuple(table.inputs),
        tuple(table.outputs),
        tuple(
            "lower" if q in lowered else tails.get(n, "upper") for q, n in enumerate(table.outputs)
        ),
        table.x,
        table.y,
        distributions,
        tuple(table.levels),
        tuple(table.units),
        labels,
        (*table.remarks, *remarks),
        ranges,
    )


def _as_stated(
    columns: Columns, choices: Choices, problem: ProblemFile
) -> tuple[Table, tuple[OutputRange, ...]]:
    """The table, and each output's range. The problem's spelling of a name and its unit stand."""
    ignored = {name.casefold() for name in as_names(choices.ignore)}
    outputs = choices.outputs or [n for n in problem.outputs if n.casefold() not in ignored]
    levels = dict(zip(problem.inputs.names, problem.levels, strict=True))
    table = as_table(
        columns, dataclasses.replace(choices, outputs=outputs), levels, [*problem.outputs]
    )

    inputs = columns.find(problem.inputs.names)
    for j in np.flatnonzero(whole_inputs(problem.inputs)):
        for row in rows_where(~are_whole(table.x[:, j])):
            remedy = "Correct it, or give this input another distribution than integer."
            inputs[j].reject(row, "is not a whole number", remedy)

    spelling = {name.casefold(): name for name in problem.outputs}
    aliases = {column.name: column.alias.casefold() for column in columns.columns}
    outputs = [
        name
        if name in problem.outputs
        else spelling.get(name.casefold(), spelling.get(aliases[name], name))
        for name in table.outputs
    ]
    ranges = tuple(problem.ranges.get(name, OutputRange()) for name in outputs)
    for column, values, stated in zip(columns.find(table.outputs), table.y.T, ranges, strict=True):
        _check_range(column, values, stated)

    own = dict(zip([*problem.inputs.names, *outputs], table.units, strict=True))
    units = own | {name: unit for name, unit in problem.units.items() if name in own}
    remarks = [
        f"The table gives {name} in {own[name]}, and the problem in {unit}. Nothing is converted."
        for name, unit in units.items()
        if own[name] not in ("", unit)
    ]
    table = dataclasses.replace(
        table,
        inputs=list(problem.inputs.names),
        outputs=outputs,
        units=list(units.values()),
        remarks=table.remarks + remarks,
    )
    return table, ranges


def _check_range(column: Column, values: np.ndarray, stated: OutputRange) -> None:
    def reject(rows: np.ndarray, fault: str, note: str = "") -> None:
        for row in rows_where(rows):
            remedy = "Correct the run or the problem, or name that value with --failed."
            column.reject(row, fault, f"{remedy} {note}".strip())

    if stated.is_log:
        reject(values <= 0, 'is not positive, and the problem has scale = "log"')
    low, high = stated.ends
    reject(values < low, f"is below the problem's minimum of {low:g}", NOT_LIMITS)
    reject(values > high, f"is above the problem's maximum of {high:g}", NOT_LIMITS)


def with_names(table: Columns, inputs: Sequence[str], outputs: Sequence[str]) -> Columns:
    """Name the columns of a table that has no names, if only one way fits."""
    width = len(table.columns)
    if table.named:
        return table
    if width == len(inputs):
        return table.renamed(inputs)
    # The runs had no names either, so a column's place is its name.
    if all(name.isdigit() for name in inputs):
        return (
            table if set(inputs) <= set(table.names) else table.renamed([*map(str, range(width))])
        )
    if all(re.fullmatch(r"x\d+|y", name) for name in inputs):
        return table.renamed(
            default_names(width) if "y" in inputs else default_names(width + 1)[:-1]
        )
    if width == len(inputs) + len(outputs):
        return table.renamed([*inputs, *outputs])
    raise JsurrError(
        f"{table.place}: it has no header and {width} columns, where there are {len(inputs)} "
        f"inputs. Add a row of names: {', '.join(inputs)}."
    )
