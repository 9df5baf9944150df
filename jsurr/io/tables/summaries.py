"""Rows of means, sums and the like below the runs."""

import decimal
import functools
import re

import numpy as np

from jsurr.errors import JsurrError
from jsurr.io.tables.cells import Row, is_number, to_number, to_numbers

MOST_ROWS, LEAST_RUNS = 8, 2
_WORD = re.compile(
    r"(grand )?total|sum|mean|average|avg|median|min(imum)?|max(imum)?|std.{0,6}|count"
)
_SAMPLE_STD = functools.partial(np.std, ddof=1)
_STATISTICS = (np.mean, np.sum, np.median, np.min, np.max, np.std, _SAMPLE_STD, np.size)


def count_summaries(place: str, rows: list[Row]) -> int:
    """How many of the last rows hold a statistic of the rows above them."""
    columns = [to_numbers([row.at(j) for row in rows]) for j in range(len(rows[0].cells))]
    for count in range(min(MOST_ROWS, len(rows) - LEAST_RUNS), 0, -1):
        runs = [column[:-count][np.isfinite(column[:-count])] for column in columns]
        set_apart = rows[-count].line - rows[-count - 1].line > rows[1].line - rows[0].line
        if all(_is_summary(row, runs, set_apart or _is_labelled(row)) for row in rows[-count:]):
            return count
    # A category's levels may be called min and max.
    if _is_labelled(rows[-1]) and not any(map(_is_labelled, rows[: -MOST_ROWS // 2])):
        raise JsurrError(
            f'{place}, row {rows[-1].line}: "{rows[-1].filled[0]}" looks like a summary of the '
            "runs. Delete the row, or rename it if it is a run."
        )
    return 0


def _is_labelled(row: Row) -> bool:
    return _WORD.fullmatch(row.filled[0].casefold().rstrip(":")) is not None


def _is_summary(row: Row, runs: list[np.ndarray], marked: bool) -> bool:
    pairs = zip(row.cells, runs, strict=False)
    pairs = [(cell, column) for cell, column in pairs if is_number(cell) and len(column) > 1]
    if marked:
        return bool(pairs) and any(all(_equals(c, f(r)) for c, r in pairs) for f in _STATISTICS)
    # A design's corner is a run at the extremes, and its centre is one at the means and medians.
    skewed = [cell for cell, column in pairs if not _equals(cell, np.median(column))]
    finely_written = sum(not cell.isdigit() for cell in skewed) > 1
    return finely_written and any(all(_equals(c, f(r)) for c, r in pairs) for f in _STATISTICS[:2])


def _equals(cell: str, value: float) -> bool:
    """To the digits that the cell shows."""
    shown = decimal.Decimal(cell.replace(",", ".")) if re.fullmatch(r"[-\d.,]+", cell) else None
    last_digit = 10.0 ** shown.as_tuple().exponent if shown is not None else 1e-3 * abs(value)  # pyright: ignore[reportOperatorIssue]
    return abs(to_number(cell) - value) <= 0.501 * last_digit + 1e-12 * abs(value)
