"""Auto beside hetGP on a stochastic simulator with repeats: Hong and Nelson's assemble-to-order.

As in the manual of R's hetGP, each training site keeps a random number of its ten repeats.
Every repeat of the other sites is a test run.
"""

import argparse
import time

import numpy as np
from hetgpy import hetGP

import jsurr as js
from bench.operations import Design
from bench.simulators.yardstick import outputs
from bench.tables import print_header, print_row

MOST_REPEATS = 10
LEAST_STOCK, MOST_STOCK = 1, 20


def split(sites, seed):
    (output,) = outputs("tuning", ["assemble_to_order"])
    # The table lists each site's repeats together.
    rows = np.arange(len(output.y)).reshape(-1, MOST_REPEATS)
    random = np.random.default_rng(seed)
    chosen, others = np.split(random.permutation(rows), [sites])
    repeats = random.integers(1, MOST_REPEATS, size=sites, endpoint=True)
    runs, tested = chosen[np.arange(MOST_REPEATS) < repeats[:, None]], others.ravel()
    return Design(output.x[runs], output.y[runs], output.x[tested], output.y[tested])


def fit_auto(x, y):
    surrogate = js.fit(js.Auto(), x, y)
    return lambda points: (np.asarray(surrogate(points)), np.asarray(surrogate.variance(points)))


def fit_hetgp(x, y):
    """With the kernel, bounds and trend of hetGP's own example for this simulator.

    The example also lifts the limit of 100 iterations. At 200 sites that was slower and no better.
    """

    def in_unit_cube(stocks):
        return (stocks - LEAST_STOCK) / (MOST_STOCK - LEAST_STOCK)

    def predict(points):
        result = model.predict(in_unit_cube(points))
        return y.mean() + y.std() * result["mean"], y.var() * (result["sd2"] + result["nugs"])

    model, ones = hetGP(), np.ones(x.shape[1])
    settings = {"covtype": "Matern5_2", "known": {"beta0": 0.0}}
    standardised = (y - y.mean()) / y.std()
    model.mle(in_unit_cube(x), standardised, 0.01 * ones, 30 * ones, **settings)
    return predict


def log_score(truth, mean, variance):
    """The mean logarithm of the predicted Gaussian density. Higher is better."""
    return -np.mean(np.log(2 * np.pi * variance) + (truth - mean) ** 2 / variance) / 2


def main():
    fits = {"Auto": fit_auto, "hetgpy": fit_hetgp}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sites", type=int, default=1000, help="for training, out of 2,000")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", nargs="+", choices=fits, default=fits)
    options = parser.parse_args()
    js.enable_x64()
    x, y, points, truth = split(options.sites, options.seed)
    sites, site_of_run = np.unique(points, axis=0, return_inverse=True)
    print(f"{len(y)} runs at {options.sites} sites, and {len(truth)} test runs.")
    print_header("model", "RMSE", "log score", "seconds to fit and predict")
    for name in options.only:
        # Auto is timed twice, since its first call compiles.
        for label in (f"{name}, first call", f"{name}, warm") if name == "Auto" else (name,):
            start = time.perf_counter()
            mean, variance = (each[site_of_run] for each in fits[name](x, y)(sites))
            seconds = time.perf_counter() - start
            rmse, score = np.sqrt(np.mean((mean - truth) ** 2)), log_score(truth, mean, variance)
            print_row(label, f"{rmse:.3f}", f"{score:.3f}", f"{seconds:.1f}")


if __name__ == "__main__":
    main()
