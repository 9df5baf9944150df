"""Responses that the user did not name, which must not become inputs."""

import functools
import itertools
import re
import shlex

import numpy as np

from jsurr.data.dependence import Dependence, dependence
from jsurr.errors import JsurrError
from jsurr.io.tables.cells import listed
from jsurr.io.tables.column import Column
from jsurr.io.tables.columns import Columns
from jsurr.io.tables.roles import MAX_LEVELS, counts_the_rows

# In a wide table, so many columns are tested, each against the first and the nearest before it.
MOST_TESTED, FIRST, NEAREST = 100, 40, 8
# A column describes a family of runs if it has at most this many values for each run.
SHARED = 0.25

_DAKOTA = re.compile(r"(response_fn|obj_fn|nln_(in)?eq_con|least_sq_term)(_\d+)?")
_NUMBERED = re.compile(r"(y|out|output|response)[ _]?\d+", re.IGNORECASE)


def default_outputs(columns: list[Column]) -> list[Column]:
    """Those that Fluent marks as output parameters, or else the last."""
    if columns and columns[-1].is_clock:
        name = shlex.quote(columns[-1].name)
        remedy = f"Add --output {name} to fit it in seconds, or --ignore {name}."
        columns[-1].reject(0, "could be a duration or a time of day", remedy)
    # In a sweep, a result may well rise by 1 in each row.
    if columns and counts_the_rows(columns[-1]) and not any(map(_is_sorted, columns[:-1])):
        name = shlex.quote(columns[-1].name)
        raise JsurrError(
            f"{columns[-1].place}: the last column, {name}, counts the rows. Add --ignore {name}, "
            f"or --output {name} if it is the result."
        )
    return [column for column in columns if column.name.endswith("-op")] or columns[-1:]


def named_responses(columns: list[Column], outputs: list[Column]) -> list[Column]:
    """By Dakota's and Fluent's names; or Y1 beside the output Y2, if the inputs come first."""

    def is_numbered(column: Column) -> bool:
        return _NUMBERED.fullmatch(column.name) is not None

    numbered = list(itertools.takewhile(is_numbered, reversed(columns)))
    if len(numbered) == len(columns) or not any(map(is_numbered, outputs)):
        numbered = []
    return [
        c for c in columns if c in numbered or _DAKOTA.fullmatch(c.name) or c.name.endswith("-op")
    ]


def ask_about_responses(
    table: Columns,
    inputs: list[Column],
    outputs: list[Column],
    settled: list[Column],
    ran: np.ndarray,
) -> list[Column]:
    """Raise if the last inputs seem to be responses. Return those that only move with the others.

    The user has said that the ``settled`` columns are inputs. ``ran`` marks the successful runs.
    """

    encoded = functools.cache(lambda column: _as_numbers(column)[ran])

    def kind(column: Column) -> Dependence:
        earlier = inputs[: inputs.index(column)]
        earlier = earlier[:FIRST] + earlier[FIRST:][-NEAREST:]
        if column in settled or not earlier:
            return Dependence.FREE
        return dependence(encoded(column)[:, 0], np.hstack([encoded(each) for each in earlier]))

    first_output = min(map(table.columns.index, outputs))
    quantities = [c for c in inputs if len(np.unique(c.numbers[np.isfinite(c.numbers)])) > 1]
    before = [column for column in quantities if table.columns.index(column) < first_output]
    # Words such as a verdict or a mode of failure can be a response too.
    after = [column for column in inputs if before and table.columns.index(column) > first_output]

    # Past an output, any dependence is enough to ask. Before it, the last free column is an input,
    # and so are all that precede it.
    responses = [column for column in after[:MOST_TESTED] if kind(column) != Dependence.FREE]
    dependent = []
    for column in reversed((before or quantities)[-MOST_TESTED:]):
        if (found := kind(column)) == Dependence.FREE:
            break
        dependent.insert(0, column)
        if found == Dependence.DETERMINED and (table.named or not _describes_a_family(column)):
            responses, dependent = dependent + responses, []
    if not responses:
        return dependent

    perhaps = f" So may {listed([column.name for column in dependent])}." if dependent else ""
    options = (f"--output {shlex.quote(c.name)}" for c in table.columns if c in responses + outputs)
    raise JsurrError(
        f"{table.place}: {listed([column.name for column in responses])} may be among the "
        f"responses, since the earlier columns largely determine the values.{perhaps} To fit every "
        f"response, use {' '.join(options)}. Name a column with --ignore to leave it out, or with "
        "--input if it is an input."
    )


def _is_sorted(column: Column) -> bool:
    steps = np.diff(column.numbers)
    return bool(np.all(steps > 0) or np.all(steps < 0))


def _as_numbers(column: Column) -> np.ndarray:
    """A category gives one column for each level."""
    if np.isfinite(column.numbers).any():
        return column.numbers[:, None]
    _, codes = np.unique(column.cells, return_inverse=True)
    return 1.0 * (codes[:, None] == np.arange(min(codes.max() + 1, MAX_LEVELS)))


def _describes_a_family(column: Column) -> bool:
    return len(np.unique(column.numbers)) <= SHARED * len(column.numbers)
