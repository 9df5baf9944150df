"""Random models, shapes, scales, weights and masks: a fit is sound, or says why there is none."""

import argparse
import re
from collections import Counter

import jax
import numpy as np

import jsurr as js

plane, quadratic = js.ResponseSurface(1), js.ResponseSurface(2)
MODELS = [
    quadratic,
    js.Conservative(plane, js.FSD()),
    js.Kriging(),
    js.RBF(),
    js.SparsePCE(),
    js.Conservative(quadratic, js.ICX(tail="lower")),
    js.Conservative(plane, js.AVaR(0.8)),
    js.Conservative(js.RBF("cubic"), js.FSD()),
    js.Kriging("exponential", trend=1),
    js.Inducing(js.Kriging("matern52"), 8),
    js.LogOutput(plane),
    js.Ensemble([plane, quadratic], "optimal"),
    js.WithIntervals(plane),
    js.Auto(),
]
# Each range of runs is padded to one size.
SHAPES = [((13, 17), 2), ((3, 4), 1), ((6, 7), 4), ((33, 41), 3)]
OUTPUTS = [
    lambda u, random: np.sin(3 * u.sum(axis=1)),
    lambda u, random: np.exp(8 * u[:, 0]),
    lambda u, random: 1 + u @ random.normal(size=u.shape[1]),
    lambda u, random: 1.0 * (u[:, 0] > 0.5),
    lambda u, random: random.standard_cauchy(len(u)),
    lambda u, random: random.normal(size=len(u)),
    lambda u, random: np.full(len(u), 0.1),
]


def runs(random, count, dimension):
    def sometimes():
        return random.random() < 0.2

    u = random.random((count, dimension))
    u = np.round(u * random.integers(1, 4)) / 3 if sometimes() else u
    if sometimes():
        u[:, -1] = random.choice([0, 1]) * u[:, 0]
    if sometimes():
        u[-1] = u[0] + random.choice([0, 1e-12, 1e-7])
    y = OUTPUTS[random.integers(len(OUTPUTS))](u, random)
    scales = 10.0 ** random.integers(-12, 13, dimension + 1)
    shifts = scales * random.choice([0, 0, -5, 1e6], dimension + 1)
    weights = 10 ** random.uniform(-3, 3, count) if sometimes() else np.ones(count)
    if sometimes():
        weights *= random.random(count) < random.random()
    if sometimes():
        y[random.random(count) < random.random()] = np.nan
    return u * scales[1:] + shifts[1:], y * scales[0] + shifts[0], weights


def outcome(model, shape, seed):
    random, (counts, dimension) = np.random.default_rng(seed), shape
    x, y, weights = runs(random, random.integers(*counts), dimension)
    try:
        surrogate = js.fit(model, x, y, weights)
    except js.JsurrError as error:
        return "refused: " + " ".join(re.sub(r"^.* failed: |\d", "", str(error)).split()[:5])
    present = np.flatnonzero((weights > 0) & ~np.isnan(y))
    # A fixed number of rows, so that nothing compiles again.
    rows, first = present[np.arange(40) % len(present)], np.arange(40) < len(present)
    between = (x[rows] + x[random.permutation(rows)]) / 2
    if not (np.isfinite(surrogate(x[rows])).all() and np.isfinite(surrogate(between)).all()):
        return "FAULT: not finite"
    if isinstance(model, js.Conservative):
        shares = weights[rows] * first
        if not js.certify(surrogate, x[rows], y[rows], model.criterion, shares).holds:
            return "FAULT: not conservative"
    return "sound"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=180, help="for each model and shape")
    cases, tally = parser.parse_args().cases, Counter()
    js.enable_x64()
    for index, model in enumerate(MODELS):
        for shape in SHAPES:
            for seed in range(index * cases, (index + 1) * cases):
                tally[found := outcome(model, shape, seed)] += 1
                if found.startswith("FAULT"):
                    print(found, model.label, shape, seed, flush=True)
        jax.clear_caches()
    print(tally.total(), "cases:", dict(tally))


if __name__ == "__main__":
    main()
