"""The distribution of the runs beside those of the predictions."""

from collections.abc import Callable, Mapping
from typing import Any

import jax
import numpy as np
from matplotlib.figure import Figure

from jsurr.core.arguments import as_runs
from jsurr.errors import JsurrError
from jsurr.risk.tails import AVaR

LEVELS = np.linspace(0.0, 0.995, 200)


def plot_tails(
    surrogates: Callable[[Any], Any] | Mapping[str, Callable[[Any], Any]],
    x: Any,
    y: Any,
    weights: Any = None,
    *,
    tail: str = "upper",
    name: str = "y",
    figure: Any = None,
) -> Any:
    """The distribution functions and AVaR curves of one output and of its predictions at ``x``.

    FSD holds where a distribution function lies on the bad side of the data's, and ICX where an
    AVaR curve does. ``surrogates`` is one, or several by name. It returns a matplotlib figure,
    and draws in ``figure`` if that is given.
    """
    x, y, weights = as_runs(x, y, weights)
    if y.size != len(y):
        raise JsurrError(f"y has shape {y.shape}. Plot one output at a time.")
    present = (weights > 0) & ~np.isnan(y.ravel())
    x, y, weights = x[present], y.ravel()[present], weights[present]
    named = surrogates if isinstance(surrogates, Mapping) else {"surrogate": surrogates}
    samples = [y, *(np.ravel(surrogate(x)) for surrogate in named.values())]
    if any(len(sample) != len(y) for sample in samples):
        raise JsurrError("A surrogate has several outputs. Pass lambda x: surrogate(x)[:, 0].")

    figure = figure or Figure(figsize=(10, 4), layout="constrained")
    functions, averages = figure.subplots(1, 2)
    for index, sample in enumerate(samples):
        style = {"color": f"C{index - 1}"} if index else {"color": "black", "linewidth": 2.5}
        functions.ecdf(sample, weights, **style)
        curve = jax.vmap(lambda p, sample=sample: AVaR(p, tail=tail)(sample, weights))(LEVELS)
        averages.plot(LEVELS, curve, **style)
    functions.set_xlabel(name, parse_math=False)
    functions.set(ylabel="probability of not exceeding", title="Distribution function")
    averages.set_ylabel(name, parse_math=False)
    averages.set(xlabel="level", title=f"AVaR of the {tail} tail")
    for text in averages.legend(averages.lines, ["data", *map(str, named)]).get_texts():
        text.set_parse_math(False)
    return figure
