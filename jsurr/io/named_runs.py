"""Runs with their names, units and distributions, from a table and its problem file."""

import dataclasses
import functools
import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from jsurr.checks.spelling import find_name
from jsurr.data.arguments import as_runs
from jsurr.data.population import population
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.discrete import whole_inputs
from jsurr.inputs.joint import Inputs
from jsurr.io.frames import Frame, pandas
from jsurr.io.output_range import OutputRange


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
    ranges: tuple[OutputRange, ...] = ()  # for each output; empty if none is stated

    def __post_init__(self) -> None:
        n, d, q = len(self.x), len(self.input_names), len(self.output_names)
        sizes = (self.x.shape, self.y.shape, len(self.tails), len(self.levels), len(self.units))
        if (
            sizes != ((n, d), (n, q), q, d, d + q)
            or self.groups.shape != (n,)
            or len(self.ranges) not in (0, q)
        ):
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

    def range_of(self, output: int) -> OutputRange:
        return self.ranges[output] if self.ranges else OutputRange()

    def titled(self, name: str) -> str:
        """The name and its unit."""
        return f"{name} [{self.unit(name)}]" if self.unit(name) else name

    def of_output(self, output: int, groups: Any = None) -> Runs:
        return as_runs(self.x, np.asarray(self.y)[:, output], None, groups=groups)

    @property
    def is_category(self) -> np.ndarray:
        return np.array([bool(levels) for levels in self.levels])

    @functools.cached_property
    def is_whole(self) -> np.ndarray:
        """For each input, whether it takes whole numbers only."""
        return whole_inputs(self.population())

    def population(self) -> Inputs:
        """The stated distributions, or else ones that cover the runs."""
        return self.inputs or population(self.input_names, np.asarray(self.x), self.is_category)


def as_frame(
    x: Any, names: Sequence[str], levels: Sequence[Sequence[str]], whole: Any = ()
) -> Frame:
    """Points by name, with each category's level in words, and integers where ``whole``."""
    columns = zip(names, np.asarray(x).T, levels, strict=True)
    frame = pandas().DataFrame(
        {n: np.array(own)[v.astype(int)] if own else v for n, v, own in columns}
    )
    return frame.astype(dict.fromkeys(itertools.compress(names, whole), "int64"))
