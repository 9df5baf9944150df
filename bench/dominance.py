"""Do FSD and ICX hold exactly, and how near is each fit to an independent optimum?

python -m bench.dominance
"""

import argparse

import jax
import numpy as np

import jsurr as js
from bench.optimum import dominates, least_squared_error
from jsurr import problems

# name, problem, runs, degree, designs
CASES = [
    ("exponential, 1 input", problems.exponential(1), 30, 2, 150),
    ("exponential, 3 inputs", problems.exponential(3), 30, 2, 150),
    ("exponential, 3 inputs", problems.exponential(3), 100, 2, 150),
    ("exponential, 3 inputs", problems.exponential(3), 300, 2, 50),
    ("truss", problems.truss, 30, 1, 150),
    ("truss", problems.truss, 80, 2, 100),
    ("wing weight", problems.wing_weight, 30, 1, 150),
    ("wing weight", problems.wing_weight, 100, 2, 100),
]


def fits(order, problem, runs, degree, seeds):
    model = js.Conservative(js.PCE(problem.inputs, degree), getattr(js, order)())
    for seed in seeds:
        x = np.asarray(problem.inputs.sample(runs, key=jax.random.key(seed)))
        y = np.asarray(problem(x))
        yield x, y, js.fit(model, x, y)


def excess_error(order, x, y, surrogate, degree, starts):
    error = np.mean((np.asarray(surrogate(x)) - y) ** 2)
    return error / least_squared_error(order, x, y, degree, starts) - 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--starts", type=int, default=150, help="of the independent search")
    parser.add_argument("--first-seed", type=int, default=5000)
    options = parser.parse_args()
    js.enable_x64()
    print("| order | problem | runs | degree | hold | median excess | worst excess |")
    print("|---|---|---|---|---|---|---|")
    for order in ("FSD", "ICX"):
        for name, problem, runs, degree, designs in CASES:
            seeds = range(options.first_seed, options.first_seed + designs)
            held, excess = 0, []
            for x, y, surrogate in fits(order, problem, runs, degree, seeds):
                held += dominates(order, np.asarray(surrogate(x)), y)
                excess.append(excess_error(order, x, y, surrogate, degree, options.starts))
            print(
                f"| {order} | {name} | {runs} | {degree} | {held} of {designs} "
                f"| {np.median(excess):.3%} | {np.max(excess):.3%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
