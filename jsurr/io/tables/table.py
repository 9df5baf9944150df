"""A table of runs, as named inputs and outputs."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from jsurr.checks.values import as_names
from jsurr.errors import JsurrError
from jsurr.io.tables.cells import listed
from jsurr.io.tables.column import Column, rows_where
from jsurr.io.tables.columns import Columns, Source, read_columns
from jsurr.io.tables.failures import ask_about_stand_ins, read_output
from jsurr.io.tables.responses import ask_about_responses, default_outputs, named_responses
from jsurr.io.tables.roles import counts_the_rows, is_label, levels_of, reject_status


@dataclasses.dataclass(frozen=True)
class Table:
    """Named columns as arrays, with ``remarks`` on what was decided about the file."""

    inputs: list[str]
    outputs: list[str]
    x: np.ndarray  # (runs, inputs); a category holds the place of its level, from 0
    y: np.ndarray  # (runs, outputs), NaN where a run failed
    levels: list[tuple[str, ...]]  # for each input; empty unless it is a category
    remarks: list[str]  # what was decided about the file
    units: list[str]  # for each input and then each output; empty if the file gives none


@dataclasses.dataclass(frozen=True)
class Choices:
    """What the user has said about the columns."""

    outputs: Sequence[str] = ()
    ignore: Sequence[str] = ()
    inputs: Sequence[str] = ()
    categories: Sequence[str] = ()
    failed: Sequence[str | float] = ()


def read_table(
    source: Source,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    inputs: Sequence[str] = (),
    categories: Sequence[str] = (),
    failed: Sequence[str | float] = (),
    sheet: str | None = None,
) -> Table:
    """Read a text file, a workbook or a DataFrame. Without ``outputs``, the last column is one.

    Names match in any letter case. Every other column is an input, unless it is in ``ignore`` or
    labels the runs. If it seems to be a response, an error asks; ``inputs`` answers that it is not.
    A text column with a few levels is a category, as are those in ``categories``. ``failed`` lists
    the values that mark a failed run, such as -999; with "none", every other value is a result.
    """
    choices = Choices(outputs, ignore, inputs, categories, failed)
    return as_table(read_columns(source, sheet), choices)


def as_table(
    table: Columns,
    choices: Choices,
    problem_inputs: Mapping[str, Sequence[str]] | None = None,
    spare: Sequence[str] = (),
) -> Table:
    """With a problem's inputs and their levels, each column that is not ``spare`` needs a role."""
    if len(table.columns) < 2:
        raise JsurrError(
            f"{table.place}: only one column found. Give inputs and an output, separated by "
            "commas, semicolons, tabs or spaces."
        )
    categories = table.find(choices.categories)
    settled = find_inputs(table, list(problem_inputs or ())) + table.find(choices.inputs)
    inputs, outputs, left_out = _assign_roles(table, choices, settled + categories, spare)
    if problem_inputs:
        inputs = _in_the_problem(inputs, settled[: len(problem_inputs)])
    if not inputs or not outputs:
        role = "output" if inputs else "input"
        raise JsurrError(f"{table.place}: no column is left as an {role}. Keep one of each.")
    table.check(inputs, outputs)

    failed = as_names(choices.failed)
    y = np.column_stack([read_output(table, column.timed(), failed) for column in outputs])
    if "none" not in map(str.casefold, failed):
        known = [column.numbers for column in inputs if np.isfinite(column.numbers).all()]
        points = np.reshape(known, (-1, len(y))).T
        for column, values in zip(outputs, y.T, strict=True):
            ask_about_stand_ins(column, points, values)
    for column in set(inputs).difference(settled, categories):
        reject_status(column)
    succeeded = np.isnan(y).sum(axis=1) == 0
    correlated = ask_about_responses(table, inputs, outputs, settled + categories, succeeded)

    inputs, outputs = ([column.timed() for column in each] for each in (inputs, outputs))
    if problem_inputs:
        levels = [tuple(each) for each in problem_inputs.values()]
    else:
        levels = [
            levels_of(column, column.name in [c.name for c in categories]) for column in inputs
        ]
    x = np.column_stack([column.as_input(own) for column, own in zip(inputs, levels, strict=True)])

    guessed = [column for column in inputs if column not in settled]
    noted = left_out | {
        "Taken as inputs, though they move with earlier columns: {}.": correlated,
        "Taken as inputs, though they count the rows: {}. Leave a counter out with --ignore.": list(
            filter(counts_the_rows, guessed)
        ),
        "The same in every run, so their effect is unknown: {}.": list(
            itertools.compress(inputs, np.ptp(x, axis=0) == 0)
        ),
    }
    remarks = _remarks(table, noted, dict(zip(inputs, levels, strict=True)), outputs, y)
    units = [column.unit for column in (*inputs, *outputs)]
    return Table([c.name for c in inputs], [c.name for c in outputs], x, y, levels, remarks, units)


def find_inputs(table: Columns, names: Sequence[str]) -> list[Column]:
    if len(columns := table.find(names)) < len(names):
        raise JsurrError(f"{table.place}: two inputs that differ only in case need a column each.")
    return columns


def _assign_roles(
    table: Columns, choices: Choices, settled: list[Column], spare: Sequence[str]
) -> tuple[list[Column], list[Column], dict[str, list[Column]]]:
    """The inputs, the outputs, and the columns that are left out, under a remark that says why."""
    outputs, ignored = table.find(choices.outputs), table.find(choices.ignore)
    roles = {"an input": settled, "an output": outputs, "ignored": ignored}
    for (role, one), (other_role, other) in itertools.combinations(roles.items(), 2):
        for column in set(one).intersection(other):
            raise JsurrError(
                f'{column.place}: "{column.name}" is both {role} and {other_role}. Pick one.'
            )

    spared = {name.casefold() for name in spare}
    rest = [c for c in table.columns if c not in (*settled, *outputs, *ignored)]
    rest = [column for column in rest if column.name.casefold() not in spared]
    hidden = [column for column in rest if column.hidden]
    labels = [column for column in rest if not column.hidden and is_label(column)]
    if not outputs:
        # A time in the last column may be the result.
        shown = [column for column in rest if column not in hidden]
        outputs = default_outputs(
            [c for c in shown if c not in labels or (c.is_clock and c is shown[-1])]
        )
    rest = [column for column in rest if column not in (*hidden, *labels, *outputs)]
    responses = named_responses(rest, outputs)
    empty = [column for column in rest if column.is_empty and column not in responses]
    kept = [column for column in rest if column not in (*responses, *empty)] + settled
    left_out = {
        "Not inputs, since they label the runs: {}.": labels,
        "Left out, since they are hidden or empty: {}.": hidden + empty,
        "Left out as other responses: {}. Name them with --output to fit them.": responses,
    }
    return [column for column in table.columns if column in kept], outputs, left_out


def _in_the_problem(inputs: list[Column], named: list[Column]) -> list[Column]:
    for column in inputs:
        if column not in named:
            raise JsurrError(
                f'{column.place}: column "{column.name}" is not in the problem. Add it there, or '
                "leave it out with --ignore."
            )
    return named


def _remarks(
    table: Columns,
    noted: Mapping[str, list[Column]],
    levels: Mapping[Column, tuple[str, ...]],
    outputs: list[Column],
    y: np.ndarray,
) -> list[str]:
    remarks = list(table.remarks)
    if not table.named:
        remarks.append(f"No names: the columns are called {listed(table.names)}.")
    for text, columns in noted.items():
        if names := [column.name or "the unnamed first column" for column in columns]:
            remarks.append(text.format(", ".join(names)))
    remarks += [f"{c.name} is a category: {', '.join(own)}." for c, own in levels.items() if own]
    for column, values in zip(outputs, y.T, strict=True):
        if failed := [column.lines[row] for row in rows_where(np.isnan(values))]:
            remarks.append(f"Failed runs, with no {column.name}: row {listed(failed)}.")
    return remarks
