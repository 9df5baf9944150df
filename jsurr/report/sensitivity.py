"""Bars of each input's share of the variance."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from jsurr.analysis.sensitivity import ShapleyEffects, SobolIndices
from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_instance


def plot_sensitivity(shares: SobolIndices | ShapleyEffects, *, figure: Any = None) -> Any:
    """For one output, largest first, with bars of two standard errors. It returns the figure."""
    as_instance("shares", shares, SobolIndices | ShapleyEffects, "the result of js.sobol")
    if shares.variance.ndim:
        raise JsurrError("These are for several outputs. Analyse lambda x: surrogate(x)[:, 0].")
    if shares.reason:
        raise JsurrError(shares.reason)
    if isinstance(shares, SobolIndices):
        series = {
            "total, with interactions": (shares.total, shares.total_error),
            "alone": (shares.first, shares.first_error),
        }
    else:
        series = {"Shapley effect": (shares.effects, shares.error)}

    order = np.argsort(-np.asarray(next(iter(series.values()))[0]), kind="stable")
    figure = figure or Figure(figsize=(6, 1.2 + 0.3 * len(order)), layout="constrained")
    axes, height, rows = figure.subplots(), 0.8 / len(series), np.arange(len(order))
    for index, (label, figures) in enumerate(series.items()):
        values, errors = np.asarray(figures)[:, order]
        places = rows - 0.4 + height * (index + 0.5)
        axes.barh(places, values, height, xerr=2 * errors if errors.any() else None, label=label)
    axes.set_yticks(rows, [shares.names[j] for j in order], parse_math=False)
    axes.set(xlabel="share of the variance", ylim=(len(order) - 0.4, -0.6))
    axes.legend(loc="lower right")
    return figure
