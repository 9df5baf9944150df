"""The peers' errors on the yardstick."""

import numpy as np

import jsurr as js
from bench.accuracy_peers import predictions
from bench.simulators.yardstick import SEEDS


def _as_a_user_would_give(x, inputs):
    """An input that is known to be log-uniform enters by its logarithm."""
    x = x.copy()
    for column, distribution in enumerate(inputs.distributions if inputs else ()):
        if isinstance(distribution, js.LogUniform):
            x[:, column] = np.log(x[:, column])
    return x


def peer_predictions(output, runs, seed):
    """Each peer's predictions at the design's test points. It sees the runs that have a result."""
    x, y, points, _ = output.design(runs, seed)
    x, points = (_as_a_user_would_give(each, output.inputs) for each in (x, points))
    x, y = x[np.isfinite(y)], y[np.isfinite(y)]
    processes = {"Gaussian process": predictions("Gaussian process", x, y, points)}
    if np.nanmin(output.y) > 0:
        logarithms = predictions("Gaussian process", x, np.log(y), points)
        processes["Gaussian process of the logarithm"] = np.exp(logarithms)
    if output.limit:
        processes |= {
            f"{peer}, clipped": np.clip(predicted, y.min(), y.max())
            for peer, predicted in processes.items()
        }
    others = ("SMT", "extra trees", "boosted trees")
    return processes | {peer: predictions(peer, x, y, points) for peer in others}


def peer_errors(output, runs):
    """Each peer's error on each design."""
    errors = {}
    for seed in SEEDS:
        truth = output.design(runs, seed).truth
        for peer, predicted in peer_predictions(output, runs, seed).items():
            errors.setdefault(peer, []).append(output.error(predicted, truth))
    return errors


def best_peer(output, runs):
    """The name of the one with the least median error, and that error."""
    medians = {peer: float(np.median(each)) for peer, each in peer_errors(output, runs).items()}
    return min(medians.items(), key=lambda pair: pair[1])
