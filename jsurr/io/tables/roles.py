"""Labels and categories: the columns that are no quantities."""

import re
from collections import Counter

import numpy as np

from jsurr.io.tables.cells import is_level
from jsurr.io.tables.column import Column

# Each level but the first costs a model one input.
MAX_LEVELS = 20

_NUMBER = r"(id|idx|index|no\.?|nr\.?|num|number|#)"
_LABEL = re.compile(
    r"#|interface|label|name|(comment|note|remark)s?|unnamed: 0"
    rf"|(run|case|eval(uation)?|sample|row|index|trial|iter(ation)?)[ _.-]?{_NUMBER}?"
)
# These may also be a material's code, so they must differ in every run...
_LABEL_IF_DISTINCT = re.compile(r"\.\.\.1|row\.names|.+[ _.-]id")
# ...and these an inner diameter, a Reynolds number or a step's height, so they must count as well.
_LABEL_IF_COUNTING = re.compile(
    rf"(.+[ _.-])?{_NUMBER}|step|design( ?points?)?|dp|point|job|experiment"
)
_STATUS = re.compile(r"(\w+[ _])?status|(exit|return|error)[ _]?(code|flag)|converged|success")
_DATE_OR_TIME = re.compile(r"\d{1,4}([-/.])\d\d?\1(\d\d?|\d{4})([ T].*)?|\d+:\d\d(:.*)?")
# Such as "12 kN", "$5" or "1,200.50". As a label or a category, it would lose its size.
_STARTS_AS_NUMBER = re.compile(r"[^\w#]{0,3}\d")


def is_label(column: Column) -> bool:
    """A number's name decides. Its values can only speak for keeping it, as for a stair's run."""
    name = re.sub(r"(?<=[a-z])(?=I[Dd]$|No$)", " ", column.name).casefold()  # as in DesignID
    numbers = np.sort(column.numbers[~np.isnan(column.numbers)])
    if _STATUS.fullmatch(name):
        return len(set(column.cells)) == 1
    whole = bool(np.all((numbers >= 0) & (numbers == np.round(numbers))))
    distinct = whole and bool(np.all(np.diff(numbers) > 0))
    if not name or _LABEL.fullmatch(name):
        return whole
    if len(numbers):
        counts = numbers[0] <= 1 or 2 * len(numbers) > np.ptp(numbers) + 1
        named = _LABEL_IF_DISTINCT.fullmatch(name) or (
            counts and _LABEL_IF_COUNTING.fullmatch(name)
        )
        return distinct and bool(named)
    if not column.text_rows:
        return False
    dated = all(_DATE_OR_TIME.fullmatch(column.cells[row]) for row in column.text_rows)
    return dated or (_is_words(column) and len(set(column.cells)) == len(column.cells))


def counts_the_rows(column: Column) -> bool:
    return len(column.numbers) > 4 and bool(np.all(np.diff(np.sort(column.numbers)) == 1))


def reject_status(column: Column) -> None:
    """As an input, it would hide that some runs failed."""
    if _STATUS.fullmatch(column.name.casefold()):
        rarest = min(column.cells, key=Counter(column.cells).__getitem__)
        column.reject(
            column.cells.index(rarest),
            "may mark a failed run",
            "Leave the outputs of failed runs blank and --ignore this column, or name it with "
            "--input.",
        )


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
