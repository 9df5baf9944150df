"""Whether a column of a table is free, correlated with others, or determined by them.

A correlated input scatters about a straight line through another. A response is a function of
the others, so a polynomial in all of them leaves far less of its variance unexplained.
"""

import enum
import itertools

import numpy as np
from jaxtyping import Float
from scipy.special import betainc, ndtri

# Fewer rows show nothing, and more add only time.
LEAST_ROWS, MOST_ROWS = 8, 500
MOST_TERMS, DEGREE, MOST_INTERACTING = 25, 6, 12
# The chance that a polynomial seems to explain a free column.
FALSE_ALARM = 0.001
# A column is free if this share of its variance is left, and exact if this share is.
FREE, EXACT = 0.75, 1e-4
# A response leaves at most this share, and at most this much of what a straight line leaves.
DETERMINED, BEYOND_A_LINE = 0.25, 0.6
# The columns of a small Sobol design explain each other, but leave more than this.
NEARLY_EXACT = 0.03
# The mean squared log ratio of neighbouring spans of four values is 0.57 in a random sample.
# With this many spans, it is under this in one sample of 200.
LEAST_SPANS, EVEN_SPANS = 13, 0.12
# The factors that tie inputs by their definition, as in a sum of fractions or area = wall + 2 roof.
PLAIN_FACTORS = np.array([-2, -1, -0.5, 0, 0.5, 1, 2])

Columns = Float[np.ndarray, "n d"]
Column = Float[np.ndarray, " n"]


class Dependence(enum.Enum):
    FREE = enum.auto()
    CORRELATED = enum.auto()
    SUMMED = enum.auto()  # a plain sum or difference of other columns
    DETERMINED = enum.auto()


def dependence(column: Column, others: Columns) -> Dependence:
    """Rows with a gap are left out, and a repeated row counts once."""
    rows = np.random.default_rng(0).permutation(len(column))[:MOST_ROWS]
    table = np.c_[others[rows], column[rows]]
    table = np.unique(table[np.isfinite(table).all(axis=1)], axis=0)
    varies = np.any(table != table[:1], axis=0)
    if len(table) < LEAST_ROWS or not (varies[-1] and varies[:-1].any()):
        return Dependence.FREE
    table = table[:, varies]

    # Ranks decide whether it is free, since they have no outliers. They do blur an exact plane.
    ranks = np.apply_along_axis(_ranks, 0, table)
    by_ranks = min(_left_by_all(ranks), _left_by_all(ndtri(ranks)))
    if by_ranks > FREE and _left_by_plane(*_standardised(table)) > NEARLY_EXACT:
        return Dependence.FREE
    if _is_plain_sum(table[:, -1], table[:, :-1]):
        return Dependence.SUMMED
    by_all = min(by_ranks, _left_by_all(table), _left_by_all(_logarithms(table)))
    if by_all > NEARLY_EXACT and _is_stratified(table[:, -1]):
        return Dependence.FREE
    by_line = min(map(_left_by_line, (table, _logarithms(table), ndtri(ranks))))
    if by_all < np.clip(BEYOND_A_LINE * by_line, EXACT, DETERMINED):
        return Dependence.DETERMINED
    return Dependence.CORRELATED


def rounding_variance(table: Columns) -> Float[np.ndarray, " d"]:
    """What writing each column to its decimals, or to five digits, may have added."""
    steps = 1e-4 * np.max(np.abs(table), axis=0)
    for decimals in range(6, -1, -1):
        rounded = np.all(np.abs(np.round(table, decimals) - table) < 1e-9 * steps, axis=0)
        steps = np.where(rounded, np.maximum(steps, 10.0**-decimals), steps)
    # Coarser steps than this are a design's levels, and exact.
    return np.minimum(steps**2 / 12, 0.002 * table.var(axis=0))


def _logarithms(table: Columns) -> Columns:
    """Of the columns that keep one sign."""
    one_sign = np.all(table > 0, axis=0) | np.all(table < 0, axis=0)
    return np.log(np.abs(table), out=table.copy(), where=one_sign)


def _ranks(column: Column) -> Column:
    """Between 0 and 1. Equal values share their mean rank."""
    _, places, counts = np.unique(column, return_inverse=True, return_counts=True)
    return (np.cumsum(counts) - counts / 2)[places] / len(column)


def _is_stratified(column: Column) -> bool:
    """Whether its values are spaced far more evenly than chance would, as in a Sobol design."""
    spans = np.diff(np.sort(column)[::4])[1:-1]
    if len(spans) < LEAST_SPANS or spans.min() == 0:
        return False
    return bool(np.mean(np.diff(np.log(spans)) ** 2) < EVEN_SPANS)


def _standardised(table: Columns) -> tuple[Column, Columns]:
    """The last column, and the others."""
    centred = table - table.mean(axis=0)
    centred /= np.maximum(np.max(np.abs(centred), axis=0), np.finfo(float).tiny)
    centred /= np.maximum(centred.std(axis=0), np.finfo(float).tiny)
    return centred[:, -1], centred[:, :-1]


def _left_by_line(table: Columns) -> float:
    """The share of the last column's variance, by one other column or by what they all share."""
    y, x = _standardised(table)
    shared = np.linalg.svd(x, full_matrices=False)[0][:, 0] * len(y) ** 0.5
    return 1 - np.max((y @ np.c_[x, shared] / len(y)) ** 2)


def _left_by_all(table: Columns) -> float:
    y, x = _standardised(table)
    return min(_left_by_plane(y, x), _left_by_polynomial(y, x))


def _left_by_plane(y: Column, x: Columns) -> float:
    """All of it, unless the plane passes an F test."""
    slopes, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-6)
    share, freedom = np.mean((y - x @ slopes) ** 2), len(y) - rank - 1
    if freedom < 2 or betainc(freedom / 2, rank / 2, share) > FALSE_ALARM:
        return 1.0
    return float(share * len(y) / freedom)


def _left_by_polynomial(y: Column, x: Columns) -> float:
    """Forward selection of terms, stopped where luck is least likely to have done as well."""
    terms = _polynomial_terms(x)
    residual, leverage = y, np.full(len(y), 1 / len(y))
    least_log_chance, left = np.log(FALSE_ALARM), 1.0
    for count in range(1, min(MOST_TERMS, len(y) // 3) + 1):
        sizes = np.sum(terms**2, axis=0) + 1e-9
        best = np.argmax((residual @ terms) ** 2 / sizes)
        direction = terms[:, best] / np.sqrt(sizes[best])
        terms -= np.outer(direction, direction @ terms)
        residual, leverage = residual - direction * (direction @ residual), leverage + direction**2

        share = np.mean(residual**2) + EXACT / 100
        log_chance = (len(y) - count - 1) / 2 * np.log(share) + count * np.log(terms.shape[1])
        if log_chance < least_log_chance:
            # Leave-one-out errors, so that a term which fits one outlier explains nothing.
            held_out = np.mean((residual / np.maximum(1 - leverage, 1e-6)) ** 2)
            least_log_chance, left = log_chance, min(left, held_out)
    return left


def _polynomial_terms(x: Columns) -> Columns:
    """Each column's orthogonal polynomials, and the products of the first columns' lowest two."""
    own = [np.linalg.qr(np.vander(each, DEGREE + 1, increasing=True))[0][:, 1:] for each in x.T]
    pairs = itertools.combinations(own[:MOST_INTERACTING], 2)
    products = [a[:, [power]] * b[:, :2] for a, b in pairs for power in (0, 1)]
    terms = np.hstack([*own, *products])
    return terms - terms.mean(axis=0)


def _is_plain_sum(y: Column, x: Columns) -> bool:
    rounding = rounding_variance(np.c_[x, y])
    x, sizes = x - x.mean(axis=0), x.std(axis=0)
    fitted = np.linalg.lstsq(x / sizes, y - y.mean(), rcond=1e-6)[0] / sizes
    factors = PLAIN_FACTORS[np.argmin(np.abs(fitted[:, None] - PLAIN_FACTORS), axis=1)]
    return bool(np.var(y - x @ factors) <= 3 * np.append(factors, 1) ** 2 @ rounding)
