"""With no distribution: how often rows are refused as no random sample, and what repeats cost."""

import contextlib
import warnings

import numpy as np
from scipy import optimize, stats
from scipy.stats import qmc

import jsurr as js
from jsurr.bounds.risk_bound import survey_sample
from jsurr.data.arguments import as_runs

RUNS, DIMENSIONS, SAMPLES, HISTORIES, DESIGNS = 80, (1, 2, 3, 5, 10), 200, 10, 400
SAMPLERS = {
    "normal": lambda random, shape: random.normal(size=shape),
    "uniform": lambda random, shape: random.random(shape),
    "lognormal": lambda random, shape: random.lognormal(0, 1.5, shape),
    "exponential, shifted": lambda random, shape: random.exponential(size=shape) - 1,
    "correlated": lambda random, shape: random.normal(size=shape) / 10 + random.random((RUNS, 1)),
    "whole numbers": lambda random, shape: np.round(3 * random.normal(size=shape)),
    "Latin": lambda random, shape: qmc.LatinHypercube(shape[1], seed=random).random(RUNS),
    "Sobol": lambda random, shape: qmc.Sobol(shape[1], seed=random).random(RUNS),
}
OPTIMISERS = ("Nelder-Mead", "BFGS", "Powell", "COBYLA", "differential evolution", "annealing")
PAIR = js.Inputs({"a": js.Normal(0, 1), "b": js.Normal(0, 1)})


def is_refused(x, y):
    return bool(survey_sample(as_runs(x, y, None), random_sample=False).failure)


def history(method, random, dimension):
    """The first runs of a search for the least of a random bowl."""
    mixing = np.eye(dimension) + 0.4 * random.normal(size=(dimension, dimension))
    centre, box, rows = random.normal(0, 0.5, dimension), [(-4, 4)] * dimension, []

    def cost(point):
        if len(rows) == RUNS:
            raise TimeoutError
        value = np.sum((mixing @ (point - centre)) ** 2) + 0.1 * np.sum((point - centre) ** 4)
        rows.append([*(100 + 10 * point), value])
        return value

    with contextlib.suppress(TimeoutError):
        if method == "differential evolution":
            optimize.differential_evolution(cost, box, popsize=max(2, 12 // dimension), seed=random)
        elif method == "annealing":
            optimize.dual_annealing(cost, box, seed=random, no_local_search=True)
        else:
            optimize.minimize(cost, random.uniform(1, 3, dimension), method=method, tol=1e-12)
    return np.array(rows)


def false_alarms(random):
    print("| sample | refused |\n|---|---|")
    for name, sampler in SAMPLERS.items():
        tables = [sampler(random, (RUNS, d)) for d in DIMENSIONS for _ in range(SAMPLES)]
        refused = [is_refused(x, x.sum(axis=1) + x[:, 0] ** 2) for x in tables]
        print(f"| {name} | {np.mean(refused):.1%} |")


def detections(random):
    print("\n| history | refused in order | shuffled |\n|---|---|---|")
    for method in OPTIMISERS:
        tables = [history(method, random, d) for d in DIMENSIONS[1:] for _ in range(HISTORIES)]
        shares = [
            np.mean([is_refused(rows[:, :-1], rows[:, -1]) for rows in each])
            for each in (tables, map(random.permutation, tables))
        ]
        print(f"| {method} | {shares[0]:.0%} | {shares[1]:.0%} |")


def repeats(random):
    """y = a + b + noise is normal, so its AVaR is known."""
    std, quantile = np.sqrt(2 + 0.5**2), stats.norm.ppf(0.9)
    measures = [js.AVaR(0.9), js.FailureProbability(std * quantile)]
    truths = np.array([std * stats.norm.pdf(quantile) / 0.1, 0.1])
    cases = {
        "20 points, 4 times": (np.full(20, 4), 0.0),
        "100 points, 4 times": (np.full(100, 4), 0.0),
        "100 points, 1 to 7 times": (1 + np.arange(100) % 7, 0.0),
        "10 groups of 8": (np.full(10, 8), 0.15),
        "100 groups of 1 to 7": (1 + np.arange(100) % 7, 0.15),
    }
    print("\n| runs | distribution | AVaR 0.9 | P 0.1 |\n|---|---|---|---|")
    for name, (sizes, scatter) in cases.items():
        labels = np.repeat(np.arange(len(sizes)), sizes)
        for inputs in (None, PAIR):
            uppers = []
            for _ in range(DESIGNS):
                centres = np.sqrt(1 - scatter**2) * random.normal(size=(len(sizes), 2))
                x = centres[labels] + scatter * random.normal(size=(len(labels), 2))
                y = x.sum(axis=1) + 0.5 * random.normal(size=len(x))
                groups = labels if scatter else None
                risks = js.estimate_risk(
                    js.ResponseSurface(1), x, y, inputs, measures, groups=groups
                )
                uppers.append([risk.upper for risk in risks])
            low, finite = np.mean(uppers < truths, axis=0), np.mean(np.isfinite(uppers), axis=0)
            cells = " | ".join(
                f"{100 * a:.1f} / {100 * b:.0f}" for a, b in zip(low, finite, strict=True)
            )
            print(f"| {name} | {'given' if inputs else 'none'} | {cells} |", flush=True)


if __name__ == "__main__":
    js.enable_x64()
    warnings.filterwarnings("ignore", "The balance properties of Sobol")
    for study in (false_alarms, detections, repeats):
        study(np.random.default_rng(0))
