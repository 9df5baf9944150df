"""Absent rows that bring the runs to one of a few sizes, so that one more run compiles nothing."""

import bisect

import jax
import numpy as np

from jsurr.core.given import move_to_runs
from jsurr.core.model import Model, is_built_in
from jsurr.data.runs import Runs
from jsurr.numerics.checks import is_traced

# Round numbers of runs need no padding. A larger fit would lose more by it than compiling costs.
SIZES = (*range(1, 13), 16, 20, 25, 32, 40, 50, 64, 80, 100, 128, 160, *range(200, 2001, 50))


def padded_size(runs: int) -> int:
    return SIZES[bisect.bisect_left(SIZES, runs)] if runs <= SIZES[-1] else runs


def pad_runs(runs: Runs, size: int) -> Runs:
    if size == len(runs.x):
        return runs
    rows = np.arange(size)
    padded = runs.at_rows(np.minimum(rows, len(runs.x) - 1))
    return padded._replace(weights=padded.weights * (rows < len(runs.x)))


def pad(model: Model, runs: Runs) -> tuple[Model, Runs]:
    """The model and the runs as compiled programs take them, so that equal fits share one.

    No row is added under tracing, which compiles for each size anyway, or for a user's own model.
    """
    count, dimension = runs.x.shape
    model, runs = move_to_runs(model.frozen(dimension), runs)
    if padded_size(count) == count or is_traced(model, runs) or _holds_foreign(model):
        return model, runs
    return model, pad_runs(runs, padded_size(count))


def _holds_foreign(model: Model) -> bool:
    def is_foreign(node: object) -> bool:
        return isinstance(node, Model) and not is_built_in(node)

    return any(map(is_foreign, jax.tree.leaves(model, is_leaf=is_foreign)))
