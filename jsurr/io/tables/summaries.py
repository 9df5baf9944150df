"""Rows of means, sums and the like below the runs."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from jsurr.io.tables.column import Column

MOST_ROWS, LEAST_RUNS = 8, 2
_WORD = re.compile(r"((grand )?total|sum|mean|average|avg|median|(min|max)(imum)?|std.{0,6}):?")
_STATISTICS = (np.median, np.min, np.max, np.std, partial(np.std, ddof=1), np.size)


def count_summaries(columns: list[Column], in_a_file: bool) -> int:
    """How many of the last rows hold a statistic of the rows above them."""
    lines = columns[0].lines
    for runs in range(max(LEAST_RUNS, len(lines) - MOST_ROWS), len(lines)):
        below_a_gap = in_a_file and lines[runs] - lines[runs - 1] > lines[1] - lines[0]
        if all(_is_summary(columns, row, runs, below_a_gap) for row in range(runs, len(lines))):
            return len(lines) - runs
    for column in columns:
        # A category's levels may be called min and max.
        if _has_the_word(column, -1) and column.cells.count(column.cells[-1]) == 1:
            remedy = "Delete the row, or rename it if it is a run."
            column.reject(-1, "looks like a summary of the runs", remedy)
    return 0


def _has_the_word(column: Column, row: int) -> bool:
    return _WORD.fullmatch(str(column.values[row]).casefold()) is not None


def _is_summary(columns: list[Column], row: int, runs: int, below_a_gap: bool) -> bool:
    filled = [
        c
        for c in columns
        if np.isfinite(c.numbers[row]) and np.isfinite(c.numbers[:runs]).sum() > 1
    ]

    def holds(statistic: Callable[[np.ndarray], Any], column: Column) -> bool:
        above = column.numbers[:runs]
        value = statistic(above[np.isfinite(above)])
        return abs(column.numbers[row] - value) <= _rounding(column.numbers[row])

    def holds_everywhere(statistic: Callable[[np.ndarray], Any]) -> bool:
        return bool(filled) and all(holds(statistic, column) for column in filled)

    averaged = bool(filled) and all(holds(np.mean, c) or holds(np.sum, c) for c in filled)
    is_named = _WORD.fullmatch(str(columns[0].lines[row]).casefold())
    if below_a_gap or is_named or any(_has_the_word(column, row) for column in columns):
        return averaged or any(map(holds_everywhere, _STATISTICS))
    # Unmarked, it may be a design's corner, at the extremes; or its centre, at the medians.
    return averaged and sum(c.numbers[row] % 1 != 0 and not holds(np.median, c) for c in filled) > 1


def _rounding(number: float) -> float:
    """Half of its last digit, as in 1.5 or in 2.10E+11; and the error of a long sum."""
    decimals = len(np.format_float_positional(number).partition(".")[2])
    mantissa, exponent = np.format_float_scientific(abs(number), min_digits=2).split("e")
    last_place = max(-decimals, int(exponent) - len(mantissa.partition(".")[2]))
    return 0.501 * 10.0**last_place + 1e-9 * abs(number)
