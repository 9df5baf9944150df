"""Runs with their names, units and distributions, from a table and its problem file."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jsurr.core.arguments import Runs, as_runs
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import Distribution, Uniform
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Categorical, Moved
from jsurr.io.frames import Frame, pandas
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
