"""Absent rows that bring the runs to one of a few sizes, so that one more run compiles nothing."""

import bisect

import numpy as np

from jsurr.data.runs import Runs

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
