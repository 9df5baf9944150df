"""The error of `propagate` at a probability of 1e-6, for regions of several shapes."""

import jax
import numpy as np
from scipy import stats

import jsurr as js
from bench.risk_problems import normal
from bench.tables import print_header, print_row

KEYS = 40
# The function, the number of standard normal inputs, and the limit.
REGIONS = {
    "a plane, 2 inputs": (lambda x: x.sum(axis=1), 2, stats.norm.isf(1e-6, scale=2**0.5)),
    "a plane, 100 inputs": (lambda x: x.sum(axis=1), 100, stats.norm.isf(1e-6, scale=10)),
    "outside a sphere, 20 inputs": (lambda x: (x**2).sum(axis=1), 20, stats.chi2.isf(1e-6, 20)),
    "ten separate regions": (lambda x: x.max(axis=1), 10, stats.norm.isf(1e-7)),
    "a small ball, 4 inputs": (
        lambda x: -((x - 1.5) ** 2).sum(axis=1),
        4,
        -stats.ncx2.ppf(1e-6, 4, 9),
    ),
}


def main():
    js.enable_x64()
    print_header("failure region", "samples", "mean over the truth", "actual error", "stated error")
    for name, (function, dimension, limit) in REGIONS.items():
        problem = (function, js.Inputs(normal(dimension)), js.FailureProbability(limit))
        for samples in (2**14, 2**16):
            found = [
                js.propagate(*problem, key=jax.random.key(k), samples=samples) for k in range(KEYS)
            ]
            ratios, errors = (
                np.array([(each.estimate, each.standard_error) for each in found]).T / 1e-6
            )
            spreads = (f"{100 * each:.1f} %" for each in (ratios.std(ddof=1), np.median(errors)))
            print_row(name, f"{samples:,}", f"{ratios.mean():.3f}", *spreads)


if __name__ == "__main__":
    main()
