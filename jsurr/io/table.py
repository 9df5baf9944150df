"""A table of runs, as named inputs and outputs."""

import dataclasses
import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from jsurr.errors import JsurrError
from jsurr.io.grid import Column, Grid, Source, read_grid, rows_where
from jsurr.io.roles import is_label, levels_of, other_responses, reject_summary_row
from jsurr.numerics.checks import as_names
from jsurr.numerics.spelling import find_name


@dataclasses.dataclass(frozen=True)
class Table:
    """Named columns as arrays, with ``remarks`` on what was decided about the file."""

    inputs: list[str]
    outputs: list[str]
    x: np.ndarray  # (runs, inputs); a category holds the place of its level, from 0
    y: np.ndarray  # (runs, outputs), NaN where a run failed
    levels: list[tuple[str, ...]]  # for each input; empty unless it is a category
    remarks: list[str]  # what was decided about the file


def read_table(
    source: Source,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    categories: Sequence[str] = (),
    sheet: str | None = None,
) -> Table:
    """Read a text file, a workbook or a DataFrame. Without ``outputs``, the last column is one.

    Names match in any letter case. Every other column is an input, unless it is in ``ignore`` or
    labels the runs. A text column with a few levels is a category, as are those in ``categories``.
    """
    return as_table(read_grid(source, sheet), outputs, ignore, categories)


def as_table(
    grid: Grid,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categories: Sequence[str] = (),
    inputs: Mapping[str, Sequence[str]] | None = None,
    spare: Sequence[str] = (),
) -> Table:
    """If ``inputs`` gives their names and levels, each column not in ``spare`` needs a role."""
    if len(grid.columns) < 2:
        raise JsurrError(
            f"{grid.place}: only one column found. Give inputs and an output, separated by "
            "commas, semicolons, tabs or spaces."
        )
    remarks = grid.remarks
    if not grid.has_header:
        remarks.append(f"No header: the columns are called {', '.join(grid.names)}.")
    chosen, ignored, declared = (find_columns(grid, each) for each in (outputs, ignore, categories))
    named = find_inputs(grid, list(inputs or ()))
    _check_roles({"an input": named + declared, "an output": chosen, "ignored": ignored})

    spared = {name.casefold() for name in spare}
    others = [column for column in grid.columns if column.name.casefold() not in spared]
    others = [column for column in others if column not in (*named, *chosen, *ignored)]
    labels = [column for column in others if column not in declared and is_label(column)]
    others = [column for column in others if column not in labels]
    if not chosen and (candidates := [column for column in others if column not in declared]):
        chosen = candidates[-1:]
        others.remove(chosen[0])
    responses = other_responses([column for column in others if column not in declared], chosen)
    others = [column for column in others if column not in responses]
    if named and others:
        raise JsurrError(
            f'{grid.place}: column "{others[0].name}" is not in the problem. Add it there, or '
            "leave it out with --ignore."
        )
    named = named or others
    if not named or not chosen:
        role = "output" if named else "input"
        raise JsurrError(f"{grid.place}: no column is left as an {role}. Keep one of each.")

    for column in (*labels, *ignored):
        reject_summary_row(column)
    grid.check(named, chosen)
    if inputs:
        levels = [tuple(each) for each in inputs.values()]
    else:
        levels = [levels_of(column, column in declared) for column in named]
    x = np.column_stack([c.as_input(own) for c, own in zip(named, levels, strict=True)])
    y = np.column_stack([column.as_output() for column in chosen])
    remarks += _decisions(named, levels, chosen, labels, responses, guessed=not (outputs or inputs))
    return Table([c.name for c in named], [c.name for c in chosen], x, y, levels, remarks)


def find_columns(grid: Grid, names: Sequence[str]) -> list[Column]:
    found = (find_name(name, grid.names, grid.place, "column") for name in as_names(names))
    return [grid.columns[j] for j in dict.fromkeys(found)]


def find_inputs(grid: Grid, names: Sequence[str]) -> list[Column]:
    if len(columns := find_columns(grid, names)) < len(names):
        raise JsurrError(f"{grid.place}: two inputs that differ only in case need a column each.")
    return columns


def _check_roles(roles: Mapping[str, list[Column]]) -> None:
    for (role, one), (other_role, other) in itertools.combinations(roles.items(), 2):
        for column in set(one).intersection(other):
            raise JsurrError(
                f'{column.place}: "{column.name}" is both {role} and {other_role}. Pick one.'
            )


def _decisions(
    inputs: list[Column],
    levels: list[tuple[str, ...]],
    outputs: list[Column],
    labels: list[Column],
    responses: list[Column],
    guessed: bool,
) -> list[str]:
    def stem(column: Column) -> str:
        return column.name.casefold().rstrip("0123456789")

    alike = [column for column in inputs if guessed and stem(column) == stem(outputs[0])]
    pairs = list(zip(inputs, levels, strict=True))
    groups = {
        "Not inputs, since they label the runs: {}.": labels,
        "Left out as other responses: {}. Name them with --output to fit them.": responses,
        "Taken as inputs, though named like the output: {}. If they are outputs too, name every "
        "output with --output.": alike if len(alike) < len(inputs) else [],
        "The same in every run, so their effect is unknown: {}.": [
            column for column, own in pairs if np.ptp(column.as_input(own)) == 0
        ],
    }
    remarks = [
        text.format(", ".join(column.name or "the unnamed first column" for column in columns))
        for text, columns in groups.items()
        if columns
    ]
    remarks += [f"{c.name} is a category: {', '.join(own)}." for c, own in pairs if own]
    for column in outputs:
        if failed := [str(column.lines[i]) for i in rows_where(np.isnan(column.numbers))]:
            more = f" and {len(failed) - 10} more" * (len(failed) > 10)
            remarks.append(
                f"Failed runs, with no {column.name}: row {', '.join(failed[:10])}{more}."
            )
    return remarks
