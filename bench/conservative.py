"""Jakeman, Kouri and Huerta's study of conservative surrogates, with its figures."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

import jsurr as js
from bench import conservative_figures
from bench.tables import print_header, print_row
from jsurr.problems import Problem, exponential, truss, wing_weight

DESIGNS = 200
LEVEL = 0.9
AVAR = js.AVaR(LEVEL)
CRITERIA = {"least squares": None, "quantile": AVAR, "FSD": js.FSD(), "ICX": js.ICX()}
# The highest degree for each number of inputs.
DEGREES = {1: 6, 3: 4}
RUNS_PER_TERM = 5


class Experiment(NamedTuple):
    name: str
    problem: Problem
    runs: int
    model: Callable  # of the design
    samples: int = 2**15


def chaos(name, problem, runs, degree, *samples):
    model = js.PCE(problem.inputs, degree)
    return Experiment(
        f"{name}, {runs} runs, degree {degree}", problem, runs, lambda x: model, *samples
    )


def experiments():
    slopes = jax.jit(jax.vmap(jax.grad(wing_weight)))
    sizes = [(1, 30, 1), (3, 100, 1), (1, 30, 2), (3, 30, 2), (3, 100, 2)]
    return [
        *(chaos(f"exp, D = {d}", exponential(d), runs, degree) for d, runs, degree in sizes),
        chaos("truss", truss, 80, 2, 9000),
        Experiment(
            "wing weight, 30 runs, degree 2",
            wing_weight,
            30,
            lambda x: js.InSubspace(js.ResponseSurface(2), gradients=slopes(x)),
        ),
    ]


def fits(experiment):
    """Each random design, with its four surrogates and the sample that stands for the truth."""
    problem, simulate = experiment.problem, jax.jit(experiment.problem)
    points = js.sobol_design(problem.inputs, experiment.samples, key=jax.random.key(10**6))
    for seed in range(DESIGNS):
        x = problem.inputs.sample(experiment.runs, key=jax.random.key(seed))
        y, model = np.asarray(simulate(x)), experiment.model(x)
        models = (js.Conservative(model, each) if each else model for each in CRITERIA.values())
        yield x, y, {n: js.fit(m, x, y) for n, m in zip(CRITERIA, models, strict=True)}, points
    jax.clear_caches()


def under_estimation(experiment):
    """Signed relative errors, as (design, method, figure), and the first design."""
    known, errors, first = experiment.problem.reference, [], None
    failing = js.FailureProbability(known.quantile[LEVEL])
    for x, y, surrogates, points in fits(experiment):
        first = first or (x, y, surrogates)
        errors.append([])
        for surrogate in surrogates.values():
            far = surrogate(points)
            found = [AVAR(surrogate(x)), AVAR(far), failing(far)]
            errors[-1].append(np.divide(found, [AVAR(y), known.avar[LEVEL], 1 - LEVEL]) - 1)
    return np.array(errors), first


def convergence(dimension, degree):
    """Medians over the designs, and the share of them within each bound on the runs."""
    problem, rows = exponential(dimension), []
    runs = RUNS_PER_TERM * math.comb(dimension + degree, degree)
    # exp(x1 + ... + xD) has e^D D^k / k! of its mean square in the terms of degree k.
    tau = math.exp(dimension) * sum(dimension**k / math.factorial(k) for k in range(degree + 1, 60))
    # The quantile error is at most C times the root mean square.
    constant = LEVEL / (1 - LEVEL)
    for x, y, surrogates, points in fits(chaos("", problem, runs, degree)):
        errors = {name: np.asarray(each(x)) - y for name, each in surrogates.items()}
        squares = {name: np.mean(each**2) for name, each in errors.items()}
        truth = np.asarray(problem(points))
        rows.append(
            {
                "excess": AVAR(surrogates["quantile"](x)) - AVAR(y),
                "excess bound": 2 * constant * np.sqrt(squares["least squares"]),
                "FSD": squares["FSD"],
                "ICX": squares["ICX"],
                "bound": squares["least squares"] + np.max(errors["least squares"] ** 2),
                "true excess": AVAR(surrogates["quantile"](points)) - problem.reference.avar[LEVEL],
                "true FSD": np.mean((np.asarray(surrogates["FSD"](points)) - truth) ** 2),
            }
        )
    table = {key: np.array([float(row[key]) for row in rows]) for key in rows[0]}
    within = (table["excess"] <= table["excess bound"]) & (
        np.maximum(table["FSD"], table["ICX"]) <= table["bound"]
    )
    medians = {key: np.median(values) for key, values in table.items()}
    return medians | {"true excess bound": 2 * constant * tau**0.5, "tau": tau}, within.mean()


def main():
    js.enable_x64()
    errors, examples, curves = {}, {}, {}
    print_header(
        "experiment",
        "fit",
        "AVaR below the runs'",
        "AVaR below the truth",
        "median error",
        "failure probability below the truth",
        "median error",
    )
    for experiment in experiments():
        title = experiment.name
        errors[title], examples[title] = under_estimation(experiment)
        for name, found in zip(CRITERIA, errors[title].swapaxes(0, 1), strict=True):
            low, median = np.mean(found < 0, axis=0), np.median(found, axis=0)
            cells = [f"{low[1]:.0%}", f"{median[1]:+.3f}", f"{low[2]:.0%}", f"{median[2]:+.3f}"]
            print_row(title, name, f"{low[0]:.0%}", *cells)
            title = ""
    for dimension, highest in DEGREES.items():
        for degree in range(1, highest + 1):
            medians, within = convergence(dimension, degree)
            if not curves:
                print_header("D", "degree", *medians, "within the bounds")
            curves[dimension, degree] = medians
            print_row(dimension, degree, *(f"{v:.3g}" for v in medians.values()), f"{within:.0%}")
    folder = Path(__file__).parents[1] / "docs" / "figures"
    conservative_figures.draw(list(CRITERIA), errors, examples, curves, folder)


if __name__ == "__main__":
    main()
