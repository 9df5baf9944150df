"""Numbers such as -999, 0 or 1e30 that a simulator writes in place of a result.

A genuine floor or ceiling differs in two ways. The other results run right up to it, and the runs
that sit on it lie where the others' trend leads to it.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Float

from jsurr.checks.values import as_floats, is_traced
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError

# A gap is compared with this many of the gaps after it, and needs at least a few.
NEXT_GAPS, LEAST_GAPS = 20, 4
# The chance of so wide a gap at the end of a sample with an exponential tail.
FALSE_ALARM = 1e-4
# No sample has a gap this many times the next ones, whatever its tail.
ABSURD_GAP = 1e9
# A simulator may have a few codes, so this many of the most extreme values are looked at.
MOST_CODES = 3
# A plane shows the trend if it leaves at most this share of the variance.
CLEAR_TREND = 0.3

_CODE = re.compile(r"-?(0|1|9(\.9+(25)?)?)e.*")


def stand_ins(x: Float[np.ndarray, "n d"], y: Float[np.ndarray, " n"]) -> list[float]:
    """The values of ``y`` that seem to mark failed runs. A repeated run counts once."""
    runs = np.unique(np.c_[x, y][np.isfinite(y)], axis=0)
    x, y = runs[:, :-1], runs[:, -1]
    found = [*_set_apart(y), *(-value for value in _set_apart(-y))]
    rest = ~np.isin(y, found)
    return sorted([*found, *_against_the_trend(x[rest], y[rest])])


def without_stand_ins(runs: Runs, failed: Sequence[str]) -> Any:
    """Their y, with NaN for the values in ``failed``. Raise if others seem to mark failures."""
    x, y, weights = runs.x, runs.y, runs.weights
    if codes := [code for code in failed if code.casefold() != "none"]:
        xp = jnp if is_traced(y) else np
        y = xp.where(xp.isin(y, as_floats("failed", codes)), np.nan, y)
    if len(codes) < len(failed) or is_traced(x, y, weights):
        return y
    for column in y.reshape(len(y), -1).T:
        for code in stand_ins(x[weights > 0], column[weights > 0]):
            raise JsurrError(
                f"y is {code:g} in {np.sum(column == code)} of its rows, first in row "
                f"{np.argmax(column == code)} (counted from 0), which is unlike the other results. "
                f"If it marks a failed run, pass failed=[{code!r}]. If it is a real result, pass "
                'failed="none".'
            )
    return y


def _looks_like_a_code(value: float) -> bool:
    """0, a power of ten, or a row of nines such as -999, 9.99e37 or -999.25."""
    return _CODE.fullmatch(np.format_float_scientific(value, trim="-")) is not None


def _set_apart(y: np.ndarray) -> list[float]:
    """The lowest values, if a gap that chance would not leave parts them from the rest.

    In an exponential tail, each gap times the count of values beyond it has the same distribution.
    """
    values, counts = np.unique(y, return_counts=True)
    gaps = np.diff(values / np.max(np.abs(values), initial=1e-300)) * np.cumsum(counts)[:-1]
    found = []
    for rank in range(min(MOST_CODES, len(gaps) - LEAST_GAPS)):
        # The far end may have codes too.
        following = gaps[rank + 1 : max(rank + 1 + LEAST_GAPS, len(gaps) - MOST_CODES)][:NEXT_GAPS]
        total = np.sum(following)
        is_wide = gaps[rank] > total * (FALSE_ALARM ** (-1 / len(following)) - 1)
        suspects = [counts[j] > 1 or _looks_like_a_code(values[j]) for j in range(rank + 1)]
        if (is_wide and all(suspects)) or gaps[rank] > ABSURD_GAP * total:
            found = values[: rank + 1].tolist()
    return found


def _against_the_trend(x: np.ndarray, y: np.ndarray) -> Iterator[float]:
    """Codes whose runs lie far from where a plane through the other runs' ranks puts them."""
    values, counts = np.unique(y, return_counts=True)
    if len(values) < 2 * x.shape[1] + LEAST_GAPS:
        return
    terms = np.c_[np.ones(len(x)), (x - x.mean(axis=0)) / np.maximum(x.std(axis=0), 1e-300)]
    # A code is at an end of the values, or else repeated.
    for value in {values[0], values[-1], values[np.argmax(counts)]}:
        if not _looks_like_a_code(value):
            continue
        others = y != value
        ranks = np.searchsorted(np.sort(y[others]), y) / others.sum()
        trend = terms @ np.linalg.lstsq(terms[others], ranks[others])[0]
        # A trend that runs past a floor or a ceiling agrees with it.
        misses = np.clip(trend, 0, 1) - ranks
        scatter, spread = np.std(misses[others]), np.std(ranks[others])
        by_chance = 4 * scatter / np.sqrt(np.sum(~others))
        is_far = np.median(np.abs(misses[~others])) > max(spread, by_chance)
        if is_far and scatter**2 < CLEAR_TREND * spread**2:
            yield value.item()
