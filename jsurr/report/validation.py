"""Held-out predictions beside the runs."""

from typing import Any

import numpy as np

from jsurr.checks.values import as_floats
from jsurr.errors import JsurrError
from jsurr.report.figures import as_label, figure_or_new

# More marks than this are drawn as pixels, which keeps a page small.
MOST_DRAWN_MARKS = 500


def plot_validation(y: Any, errors: Any, *, name: str = "y", figure: Any = None) -> Any:
    """Parity and residual plots of one output, from ``cross_validate(...).errors``."""
    y, errors = np.asarray(as_floats("y", y)), np.asarray(as_floats("errors", errors))
    if y.shape != errors.shape or y.size != len(y):
        raise JsurrError(f"y has shape {y.shape} and errors {errors.shape}. Give one output's.")
    figure, many = figure_or_new(figure, 8.5, 3.5), len(y) > MOST_DRAWN_MARKS
    parity, residuals = figure.subplots(1, 2)
    marks = {"s": 6 if many else 14, "alpha": 0.7, "linewidths": 0, "rasterized": many}
    parity.axline((np.nanmean(y),) * 2, slope=1, color="grey", linewidth=1)
    parity.scatter(y - errors, y, **marks)
    parity.set(xlabel="held-out prediction", ylabel=as_label(name, 36), title="Parity")
    residuals.axhline(0, color="grey", linewidth=1)
    residuals.scatter(y - errors, errors, **marks)
    residuals.set(xlabel="held-out prediction", ylabel="run minus prediction", title="Residuals")
    return figure
