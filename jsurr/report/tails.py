"""The distribution of the runs beside those of the predictions."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import jax
import numpy as np

from jsurr.core.outcomes import Outcomes, with_noise
from jsurr.core.surrogate import Surrogate
from jsurr.data.arguments import as_runs
from jsurr.errors import JsurrError
from jsurr.report.figures import as_label, figure_or_new
from jsurr.risk.tails import AVaR
from jsurr.runtime.compiling import compiled

LEVELS = np.linspace(0.0, 0.995, 200)
# The runs are repeated up to about this many, each time with other scores of the noise.
NOISY_POINTS = 512


class WithNoise(NamedTuple):
    """A curve of a surrogate's predictions plus its noise."""

    surrogate: Surrogate

    def sample(self, x: Any, weights: Any) -> tuple[np.ndarray, np.ndarray]:
        rows = np.tile(np.arange(len(x)), -(-NOISY_POINTS // len(x)))
        predictions: Any = np.asarray(self.surrogate(x))
        plain = Outcomes(predictions[None, rows], weights[None, rows])
        values, shares = with_noise(self.surrogate, 1.0, x[None, rows], plain)
        return np.ravel(values), np.ravel(shares)


def plot_tails(
    surrogates: Callable[[Any], Any] | Mapping[str, Any],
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
    AVaR curve does. ``surrogates`` is one, or several by name; an array of predictions will do
    too. It returns a matplotlib figure, and draws in ``figure`` if that is given.
    """
    named: Any = surrogates if isinstance(surrogates, Mapping) else {"surrogate": surrogates}
    x, y, weights, *_ = as_runs(x, y, weights, list(named.values()))
    if y.size != len(y):
        raise JsurrError(f"y has shape {y.shape}. Plot one output at a time.")
    present = (weights > 0) & ~np.isnan(y.ravel())
    x, y, weights = x[present], y.ravel()[present], weights[present]

    def weighted_sample(source: Any) -> tuple[np.ndarray, np.ndarray]:
        if isinstance(source, WithNoise):
            return source.sample(x, weights)
        values: Any = source(x) if callable(source) else np.asarray(source)[present]
        if np.size(values) != len(y):
            raise JsurrError("A surrogate has several outputs. Pass lambda x: surrogate(x)[:, 0].")
        return np.ravel(values), weights

    samples = [(y, weights), *map(weighted_sample, named.values())]

    figure = figure_or_new(figure, 8.5, 3.3)
    functions, averages, excess = figure.subplots(1, 3)
    curves = [np.asarray(_averages(*sample, tail)) for sample in samples]
    for index, (sample, curve) in enumerate(zip(samples, curves, strict=True)):
        style = {"color": f"C{index - 1}"} if index else {"color": "black", "linewidth": 2.5}
        functions.ecdf(*sample, **style)
        averages.plot(LEVELS, curve, **style)
        excess.plot(LEVELS, curve - curves[0], **style)
    label = as_label(name, 26)
    functions.set(
        xlabel=label, ylabel="probability of not exceeding", title="Distribution function"
    )
    averages.set(xlabel="level", ylabel=label, title=f"AVaR of the {tail} tail")
    excess.set(xlabel="level", title="AVaR minus the runs'")
    functions.locator_params("x", nbins=4)
    labels = ["runs", *(as_label(str(each)) for each in named)]
    figure.legend(averages.lines, labels, loc="outside lower center", ncols=4, frameon=False)
    return figure


@compiled(2, light=True)
def _averages(sample: Any, weights: Any, tail: str) -> Any:
    return jax.vmap(lambda level: AVaR(level, tail=tail)(sample, weights))(LEVELS)
