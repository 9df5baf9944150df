"""Bars of each input's share of the variance."""

from typing import Any

import numpy as np

from jsurr.analysis.sensitivity import ShapleyEffects, SobolIndices
from jsurr.checks.values import as_instance
from jsurr.errors import JsurrError
from jsurr.report.figures import as_label, figure_or_new

MOST_BARS = 25


def plot_sensitivity(shares: SobolIndices | ShapleyEffects, *, figure: Any = None) -> Any:
    """One output's 25 largest, with bars of two standard errors. It returns the figure."""
    as_instance("shares", shares, SobolIndices | ShapleyEffects, "the result of js.sobol")
    if shares.variance.ndim:
        raise JsurrError("These are for several outputs. Analyse lambda x: surrogate(x)[:, 0].")
    if shares.reason:
        raise JsurrError(shares.reason)
    series, order = shares.series, [j for j, _ in shares.ranking[:MOST_BARS]]
    figure = figure_or_new(figure, 6.5, 1.0 + 0.25 * len(order))
    axes, height, rows = figure.subplots(), 0.8 / len(series), np.arange(len(order))
    for index, (label, figures) in enumerate(series.items()):
        values, errors = np.asarray(figures)[:, order]
        places = rows - 0.4 + height * (index + 0.5)
        axes.barh(places, values, height, xerr=2 * errors if errors.any() else None, label=label)
    axes.set_yticks(rows, [as_label(shares.names[j]) for j in order])
    axes.set(xlabel="share of the variance", ylim=(len(order) - 0.4, -0.6))
    axes.set_xlim(left=0)
    axes.legend(loc="lower right")
    return figure
