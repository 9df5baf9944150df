"""What a column is, where the user has not said: a label, a category or a quantity."""

import itertools
import re

import numpy as np

from jsurr.io.cells import is_level
from jsurr.io.grid import Column

# Each level but the first costs a model one input.
MAX_LEVELS = 20

# These may also be an inner diameter or nitric oxide, so they must count from 0 or 1 as well.
_SHORT_BOOKKEEPING = ("", "id", "no", "no.", "nr", "nr.")
_BOOKKEEPING = re.compile(
    r"#|interface|label|name|(comment|note|remark)s?|unnamed: 0"
    r"|(run|case|eval|sample|row|index)[ _-]?(id|no\.?|nr\.?|number|#)?"
)
_SUMMARY = re.compile(r"(grand )?total|sum|mean|average|min|max|std")
_DAKOTA_RESPONSE = re.compile(r"(response_fn|obj_fn|nln_(in)?eq_con|least_sq_term)(_\d+)?")
_NUMBERED_RESPONSE = re.compile(r"(y|out|output|response)[ _]?\d+", re.IGNORECASE)
_DATE_OR_TIME = re.compile(r"\d{1,4}([-/.])\d\d?\1(\d\d?|\d{4})([ T].*)?|\d\d?:\d\d(:.*)?")
# Such as "12 kN", "$5" or "1,200.50". As a label or a category, it would lose its size.
_STARTS_AS_NUMBER = re.compile(r"[^\w#]{0,3}\d")


def is_label(column: Column) -> bool:
    """A number's name decides. Its values can only speak for keeping it, as for a stair's run."""
    name, numbers = column.name.casefold(), column.numbers[~np.isnan(column.numbers)]
    whole = bool(np.all((numbers >= 0) & (numbers == np.round(numbers))))
    if name in _SHORT_BOOKKEEPING and whole and len(np.unique(numbers)) == len(numbers):
        return not name or len(numbers) == 0 or numbers.min() <= 1
    if whole and _BOOKKEEPING.fullmatch(name):
        return True
    if not column.text_rows or len(numbers):
        return False
    dated = all(_DATE_OR_TIME.fullmatch(column.cells[row]) for row in column.text_rows)
    return dated or (_is_words(column) and len(set(column.cells)) == len(column.cells))


def other_responses(columns: list[Column], outputs: list[Column]) -> list[Column]:
    """Those with Dakota's default names; or Y1 beside the output Y2, if the inputs come first."""

    def is_numbered(column: Column) -> bool:
        return _NUMBERED_RESPONSE.fullmatch(column.name) is not None

    numbered = list(itertools.takewhile(is_numbered, reversed(columns)))
    if len(numbered) == len(columns) or not any(map(is_numbered, outputs)):
        numbered = []
    return [c for c in columns if c in numbered or _DAKOTA_RESPONSE.fullmatch(c.name)]


def _is_words(column: Column) -> bool:
    return bool(column.text_rows) and not any(map(_STARTS_AS_NUMBER.match, set(column.cells)))


def levels_of(column: Column, declared: bool) -> tuple[str, ...]:
    """A category's levels, or none for a quantity."""
    if not (declared or _is_words(column)):
        return ()
    for row, cell in enumerate(column.cells):
        if not is_level(cell):
            column.reject(row, "is no level", "Fill it in, or leave the column out with --ignore.")
    levels = column.levels()
    if len(levels) > MAX_LEVELS or (2 * len(levels) > len(column.cells) and not declared):
        column.reject(
            0,
            f"is one of {len(levels)} values: too many for a category, and too few for labels",
            f"Group them into a few levels (at most {MAX_LEVELS}), or use --ignore.",
        )
    return levels


def reject_summary_row(column: Column) -> None:
    if _SUMMARY.fullmatch(column.cells[-1].casefold()):
        remedy = "Delete the row, or rename it if it is a run."
        column.reject(-1, "looks like a summary of the runs", remedy)
