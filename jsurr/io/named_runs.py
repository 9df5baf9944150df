"""Runs with their names, units and distributions, from a table and its problem file."""

import dataclasses
import functools
import itertools
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from jsurr.core.arguments import Runs, as_runs
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import Distribution, Uniform
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Categorical, Moved
from jsurr.io.frames import Frame, pandas
from jsurr.io.grid import Grid, Source, read_grid
from jsurr.io.groups import read_groups
from jsurr.io.problem_file import read_problem
from jsurr.io.table import as_table
from jsurr.numerics.checks import as_names
from jsurr.numerics.spelling import find_name

# Inputs count as linked from this correlation, or from four standard errors.
LINKED = 0.5
# A copula cannot hold an exact relation.
NEARLY = 0.999


@dataclasses.dataclass(frozen=True, eq=False)
class NamedRuns:
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    tails: tuple[str, ...]  # each output's bad one
    x: np.ndarray
    y: np.ndarray
    inputs: Inputs | None
    levels: tuple[tuple[str, ...], ...]  # for each input; empty unless it is a category
    units: tuple[str, ...]  # for each input and then each output; empty if unknown
    groups: np.ndarray  # runs that share one of these labels are held out together
    remarks: tuple[str, ...]  # what was decided about the table

    def __post_init__(self) -> None:
        n, d, q = len(self.x), len(self.input_names), len(self.output_names)
        sizes = (self.x.shape, self.y.shape, len(self.tails), len(self.levels), len(self.units))
        if sizes != ((n, d), (n, q), q, d, d + q) or self.groups.shape != (n,):
            raise JsurrError("x, y, their names, tails, levels and units differ in size.")

    @functools.cached_property
    def family_count(self) -> int:
        """0 if no two points are held out together."""
        count = len(np.unique(self.groups))
        return count * (count < len(self.x) and count < len(np.unique(self.x, axis=0)))

    def output(self, name: str | None) -> int:
        """Its column in y. None will do if there is only one."""
        names = self.output_names
        if name is None and len(names) > 1:
            raise JsurrError(f"Choose one with --output. The outputs are {', '.join(names)}.")
        return 0 if name is None else find_name(name, names, "--output", "output")

    def unit(self, name: str) -> str:
        return self.units[(*self.input_names, *self.output_names).index(name)]

    def titled(self, name: str) -> str:
        """The name and its unit."""
        return f"{name} [{self.unit(name)}]" if self.unit(name) else name

    def of_output(self, output: int) -> Runs:
        return as_runs(self.x, np.asarray(self.y)[:, output], None)

    def population(self) -> Inputs:
        """The distributions; or else each input even over its range, or as its levels occur.

        Inputs that move together in the runs do so here too, since no run speaks of other mixes.
        """

        def spread(values: np.ndarray, levels: tuple[str, ...]) -> Distribution:
            if levels:
                return Categorical(np.bincount(values.astype(int)) / len(values))
            return Moved(Uniform(0, 1), values.min(), np.ptp(values))

        columns = zip(np.asarray(self.x).T, self.levels, strict=True)
        named = dict(zip(self.input_names, itertools.starmap(spread, columns), strict=True))
        return self.inputs or Inputs(named, self._correlations())

    def _correlations(self) -> dict[tuple[str, str], float]:
        """Of every pair of quantities, if any pair is clearly linked."""
        x = np.asarray(self.x)
        free = [j for j, levels in enumerate(self.levels) if not levels and np.ptp(x[:, j]) > 0]
        matrix = np.atleast_2d(np.corrcoef(x[:, free].T)) if free else np.zeros((0, 0))
        if not np.any(np.abs(np.triu(matrix, 1)) > max(LINKED, 4 / len(x) ** 0.5)):
            return {}
        names = [self.input_names[j] for j in free]
        pairs = itertools.combinations(range(len(free)), 2)
        return {(names[i], names[j]): NEARLY * matrix.item(i, j) for i, j in pairs}


def as_frame(x: Any, names: Sequence[str], levels: Sequence[Sequence[str]]) -> Frame:
    """Points by name, with each category's level in words."""
    columns = zip(names, np.asarray(x).T, levels, strict=True)
    return pandas().DataFrame(
        {n: np.array(own)[v.astype(int)] if own else v for n, v, own in columns}
    )


def with_header(grid: Grid, inputs: Sequence[str], outputs: Sequence[str]) -> Grid:
    """Name the columns of a table with no header, if only one way fits."""
    if grid.has_header:
        return grid
    for row in grid.skipped:
        if {name.casefold() for name in inputs} <= {cell.casefold() for cell in row.cells}:
            raise JsurrError(
                f"{grid.place}, row {row.line}: the header has fewer cells than the rows below "
                "it. Name every column, and write decimal points in a file that commas separate."
            )
    width = len(grid.columns)
    if width == len(inputs):
        return grid.renamed(inputs)
    if all(re.fullmatch(r"x\d+|y", name) for name in inputs):
        return grid if "y" in inputs else grid.renamed([f"x{j + 1}" for j in range(width)])
    if width == len(inputs) + len(outputs):
        return grid.renamed([*inputs, *outputs])
    raise JsurrError(
        f"{grid.place}: it has no header and {width} columns, where there are {len(inputs)} "
        f"inputs. Add a row of names: {', '.join(inputs)}."
    )


def read_runs(
    source: Source,
    problem: str | Path | None = None,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
    *,
    categories: Sequence[str] = (),
    lower: Sequence[str] = (),
    groups: Sequence[str] = (),
    sheet: str | None = None,
) -> NamedRuns:
    """``read_table``, with the columns in the order of the problem file if there is one.

    ``lower`` names the outputs whose small values are the bad ones. ``groups`` names the columns
    that tell families of runs apart, or is "none"; by default they are found from the inputs.
    """
    grid = read_grid(source, sheet)
    if problem is None:
        table = as_table(grid, outputs, ignore, categories)
        names, inputs, tails, units = (tuple(table.inputs), tuple(table.outputs)), None, {}, {}
    else:
        if categories:
            raise JsurrError(f'{problem}: give a category there, as distribution = "category".')
        found = read_problem(problem)
        inputs, tails, units = found.inputs, found.outputs, found.units
        # The problem's spelling of a name stands, whatever the letter case of the column.
        spelling = {name.casefold(): name for name in tails} | {name: name for name in tails}

        def spelt(name: str) -> str:
            return spelling.get(name) or spelling.get(name.casefold(), name)

        everything = [*inputs.names, *(tails or ["y"])]
        if len(grid.columns) == len(everything) and not set(inputs.names) <= set(grid.names):
            grid = with_header(grid, everything, ())
        chosen = outputs or [name for name in tails if name not in map(spelt, as_names(ignore))]
        levels = dict(zip(inputs.names, found.levels, strict=True))
        table = as_table(grid, chosen, ignore, inputs=levels, spare=[*tails])
        names = (inputs.names, tuple(map(spelt, table.outputs)))
    lowered = [find_name(name, names[1], "--lower", "output") for name in as_names(lower)]
    labels, remarks = read_groups(grid, as_names(groups), table)
    return NamedRuns(
        *names,
        tuple("lower" if q in lowered else tails.get(n, "upper") for q, n in enumerate(names[1])),
        table.x,
        table.y,
        inputs,
        tuple(table.levels),
        tuple(units.get(name, "") for name in (*names[0], *names[1])),
        labels,
        (*table.remarks, *remarks),
    )
