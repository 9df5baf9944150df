"""Small failure probabilities from `refine`, beside one Latin hypercube of the same size."""

import tempfile
from pathlib import Path

import jax
import numpy as np

import jsurr as js
from bench.tables import print_header, print_row

SEEDS = 20
# The limit, and the runs in all.
PROBLEMS = {
    "truss": (js.problems.truss, 0.12, 80),
    "four branches": (js.problems.four_branch, 3.0, 100),
}


def trial(problem, limit, runs, seed):
    """Over the truth: the adaptive estimate, its bound, and the Latin hypercube's estimate."""
    measure, key, inputs = js.FailureProbability(limit), jax.random.key(seed), problem.inputs
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "runs.csv"
        risk = js.refine(problem, inputs, measure, path, tolerance=0, max_runs=runs, key=key).risk
    x = js.latin_hypercube(inputs, runs, key=key)
    plain = js.propagate(js.fit(js.Auto(inputs), x, problem(x)), inputs, measure, key=key)
    figures = np.array([risk.estimate, risk.upper, plain.estimate])
    return figures / problem.reference.failure_probability[limit]


def main():
    js.enable_x64()
    errors = ("adaptive: median error", "largest", "Latin: median error", "largest")
    print_header("problem", "runs", *errors, "bounds: finite", "too low", "median over the truth")
    for name, (problem, limit, runs) in PROBLEMS.items():
        adaptive, bounds, plain = np.array([trial(problem, limit, runs, s) for s in range(SEEDS)]).T
        cells = [f(abs(each - 1)) for each in (adaptive, plain) for f in (np.median, np.max)]
        verdicts = (np.isfinite(bounds).sum(), np.sum(bounds < 1), f"{np.median(bounds):.2f}")
        print_row(name, runs, *(f"{100 * cell:.1f} %" for cell in cells), *verdicts)


if __name__ == "__main__":
    main()
