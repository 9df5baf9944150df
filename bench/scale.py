"""Time and peak memory over a tenfold size, each in a fresh process and with its compilation."""

import multiprocessing
from functools import partial

import jax
import numpy as np

import jsurr as js
from bench.tables import print_row
from bench.timing import duration, peak_megabytes, publish, timed, times
from jsurr.problems import wing_weight


def sample(runs, seed=0):
    low, high = np.array([(each.low, each.high) for each in wing_weight.inputs.distributions]).T
    return np.random.default_rng(seed).uniform(low, high, (runs, len(low)))


def fit(model, runs, outputs=None):
    x = sample(runs)
    y = np.asarray(wing_weight(x))
    return partial(
        js.fit, model, x, y if outputs is None else y[:, None] ** np.linspace(1, 2, outputs)
    )


def leave_one_out(runs):
    return partial(js.cross_validate, *fit(js.RBF("cubic"), runs).args)


def predictions(points):
    return partial(fit(js.Kriging(tuning_runs=300), 3000)(), sample(points, 1))


CASES = {
    "Leave-one-out of a retuned RBF, runs": (leave_one_out, 1000),
    "Kriging fit, runs": (partial(fit, js.Kriging()), 5000),
    "Auto fit, runs": (partial(fit, js.Auto()), 100_000),
    "Predictions from 3,000 runs": (predictions, 10_000_000),
    "Kriging fit of 300 runs, outputs": (partial(fit, js.Kriging(), 300), 200),
}


def measure(name, size):
    js.enable_x64()
    result, seconds = timed(CASES[name][0](size))
    found = {"size": size, "seconds": seconds, "peak": peak_megabytes(), "error": None}
    if isinstance(result, js.Surrogate):
        points = sample(2000, 1)
        predicted, truth = result(points).reshape(2000, -1)[:, 0], wing_weight(points)
        found["error"] = float(np.std(predicted - truth) / truth.std())
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(result))
    return found


def main():
    found, rows = {}, []
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for name, (_, size) in CASES.items():
            found[name] = small, large = [
                pool.apply(measure, (name, n)) for n in (size // 10, size)
            ]
            growth = [times(large[key] / small[key]) for key in ("seconds", "peak")]
            error = "" if large["error"] is None else f"{large['error']:.2g}"
            figures = [duration(large["seconds"]), f"{large['peak']:.0f}", error]
            rows.append([name, f"{size:,}", *figures, *growth])
            print_row(*rows[-1])
    header = ("job", "size", "time", "peak MB", "RMSE/std", "time over a tenth's", "memory over it")
    publish("scale", found, header, rows)


if __name__ == "__main__":
    main()
