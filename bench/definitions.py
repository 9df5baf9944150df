"""Each criterion by its definition, on equally likely values, with no use of jsurr's formulas."""

import math
from fractions import Fraction

import numpy as np

import jsurr as js


def _avar(ascending, level):
    tail = (1 - Fraction(level)) * len(ascending)
    return min(t + sum(v - t for v in ascending if v > t) / tail for t in set(ascending))


def _buffered(values, limit):
    below = [t for t in set(values) if t < limit]
    return min(
        [1, *(sum(v - t for v in values if v > t) / (limit - t) / len(values) for t in below)]
    )


def _figures(criterion, values):
    """Numbers that must all be no smaller for the predictions than for the data."""
    exact, n = sorted(map(Fraction, values)), len(values)
    match criterion:
        case js.FSD(above=above):
            return exact[math.floor(above * n + 1e-9) :]
        case js.ICX(above=above):
            sums = np.cumsum(exact[::-1])[: math.floor((1 - above) * n)]
            return [*sums, _avar(exact, above)]
        case js.AVaR(level=level):
            return [_avar(exact, level)]
        case js.Quantile(level=level):
            return [exact[max(math.ceil(level * n - 1e-9) - 1, 0)]]
        case js.FailureProbability(limit=limit):
            return [np.sum(values > limit)]
        case js.BufferedFailureProbability(limit=limit):
            return [_buffered(exact, Fraction(limit))]
        case js.Entropic(scale=scale):
            return [np.logaddexp.reduce(values / scale)]
        case js.MeanStd(factor=factor):
            return [values.mean() + factor * values.std()]
        case js.MeanVariance(factor=factor):
            return [values.mean() + factor * values.var()]
    return [sum(exact)]


def holds(criterion, predictions, y, counts):
    """Row i stands for ``counts[i]`` equally likely values."""
    ours, theirs = (
        _figures(criterion, criterion.sign * np.repeat(np.asarray(each, float), counts))
        for each in (predictions, y)
    )
    return all(one >= other for one, other in zip(ours, theirs, strict=True))
