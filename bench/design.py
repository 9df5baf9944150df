"""Designs chosen by `optimize` from 100 runs, checked on the true functions."""

import sys
import time

import jax
import numpy as np
from scipy import optimize, special, stats

import jsurr as js
from bench.tables import print_header, print_row
from jsurr.inputs.design_variables import design_bounds, design_columns

LEVEL, RUNS = 0.95, 100
# The limits on the outputs after the first, which is the cost.
PROBLEMS = {
    "cantilever": (js.problems.cantilever, (35_000.0, 1.8)),
    "truss": (js.problems.sized_truss, (0.09,)),
}


def true_figures(problem):
    """The function from a design to its cost and its AVaRs, on 2^18 Sobol points, in NumPy."""
    levels = stats.qmc.Sobol(len(problem.inputs), rng=0).random_base2(18)
    points = np.array(problem.inputs.from_normal(special.ndtri(levels + 2**-31)))
    tail = round((1 - LEVEL) * len(points))

    def figures(design):
        points[:, design_columns(problem.inputs)] = design
        y = np.asarray(problem(points))
        return y[0, 0], np.partition(y[:, 1:], -tail, axis=0)[-tail:].mean(axis=0)

    return figures


def true_optimum(problem, limits):
    figures, (low, high) = true_figures(problem), design_bounds(problem.inputs)
    unit = figures(high)[0]
    found = optimize.minimize(
        lambda shares: figures(shares * high)[0] / unit,
        np.full(len(high), 0.8),
        method="SLSQP",
        bounds=[(share, 1) for share in low / high],
        constraints={"type": "ineq", "fun": lambda shares: 1 - figures(shares * high)[1] / limits},
        tol=1e-10,
    )
    assert found.success
    return found.x * high, found.fun * unit


def chosen(problem, limits, seed):
    x = js.latin_hypercube(problem.inputs, RUNS, key=jax.random.key(seed))
    bounds = [js.RiskOf(js.AVaR(LEVEL), j) <= limit for j, limit in enumerate(limits, 1)]
    model, cost = js.Auto(problem.inputs), js.RiskOf(js.Mean(), 0)
    return js.optimize(model, x, problem(x), problem.inputs, cost, bounds, key=jax.random.key(seed))


def main():
    js.enable_x64()
    designs = int(sys.argv[1]) if sys.argv[1:] else 100
    titles = (
        "returned",
        "meets its limits",
        "median excess cost",
        "largest",
        "seconds: first; warm",
    )
    print_header("problem", "true optimum", *titles)
    for name, (problem, limits) in PROBLEMS.items():
        best, least = true_optimum(problem, limits)
        figures, found, seconds = true_figures(problem), [], []
        for seed in range(designs):
            start = time.perf_counter()
            result = chosen(problem, limits, seed)
            seconds.append(time.perf_counter() - start)
            if result.feasible:
                found.append(figures(list(result.design.values())))
            else:
                print(name, seed, result.reason, file=sys.stderr)
        excess = [100 * (cost / least - 1) for cost, _ in found]
        print_row(
            name,
            f"{least:.5g} at ({', '.join(f'{value:.4g}' for value in best)})",
            f"{len(found)} of {designs}",
            sum(np.all(risks <= limits) for _, risks in found),
            f"{np.median(excess):.2f} %",
            f"{max(excess):.1f} %",
            f"{seconds[0]:.0f}; {np.median(seconds):.1f}",
        )


if __name__ == "__main__":
    main()
