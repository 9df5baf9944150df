"""Myšáková and Lepš's study of ten surrogates, in 2 inputs and in 10, with its figures."""

import argparse
import pickle
from functools import partial
from pathlib import Path
from typing import NamedTuple

import jax
import numpy as np

import jsurr as js
from bench.cache import CACHE
from jsurr import problems
from jsurr.core.cross_validation import validate
from jsurr.data.arguments import as_runs
from jsurr.data.folds import affordable_folds

SURFACES = {
    "Branin": problems.branin,
    "Camelback": problems.camelback,
    "Goldstein-Price": problems.goldstein_price,
    "Penalised Shubert 1": problems.penalised_shubert_1,
    "Penalised Shubert 2": problems.penalised_shubert_2,
    "Quartic": problems.quartic,
    "Shubert": problems.shubert,
}
# In 10 inputs, the first two keep the runs for each input, and the last just fits a cubic.
RUNS = {2: (11, 25, 100), 10: (55, 125, 320)}
DESIGNS = {2: 10, 10: 2}
TEST_SIZES, TEST_SETS = (10, 100, 1000, 10_000), 100
RESULTS = CACHE / "ensembles.pickle"


class Trial(NamedTuple):
    """One design. Errors are over the function's std, and NaN for a model that failed."""

    function: str
    dimension: int
    runs: int
    seed: int
    press_moments: np.ndarray  # (model, model): the mean products of the held-out errors
    test_moments: np.ndarray  # (test size, test set, model, model)

    @property
    def press(self):
        return np.sqrt(np.diagonal(self.press_moments))

    @property
    def rmse(self):
        return np.sqrt(np.diagonal(self.test_moments, axis1=2, axis2=3))

    @property
    def true_moments(self):
        return self.test_moments[-1].mean(axis=0)

    @property
    def true_rmse(self):
        return np.sqrt(np.diagonal(self.true_moments))


def summed(problem):
    """Five copies of a surface, each on its own pair of inputs."""
    inputs = js.Inputs({f"x{j}": problem.inputs.distributions[j % 2] for j in range(10)})
    return problems.Problem(inputs, lambda *x: sum(map(problem.formula, x[::2], x[1::2])))


def functions(dimension):
    if dimension == 2:
        return SURFACES
    engineering = {"Wing weight": problems.wing_weight, "Truss": problems.truss}
    return {name: summed(problem) for name, problem in SURFACES.items()} | engineering


def ten_models(inputs):
    """Kriging and RBF interpolate, Kriging to within a jitter like DACE's."""

    def chaos(make):
        laws = {n: make(each) for n, each in zip(inputs.names, inputs.distributions, strict=True)}
        return js.PCE(js.Inputs(laws), 3)

    return [
        js.Kriging("cubic", 0, nugget=1e-15),
        js.Kriging("spherical", 1, nugget=1e-15),
        js.NewRBE(),
        js.RBF(trend=0, smoothing=0),
        js.RBF(trend=1, smoothing=0),
        js.ResponseSurface(1),
        js.RBF(trend=None, smoothing=0),
        chaos(lambda law: js.Normal(law.mean, law.std)),
        chaos(lambda law: js.Uniform(law.mean - 3**0.5 * law.std, law.mean + 3**0.5 * law.std)),
        js.ResponseSurface(2),
    ]


@jax.jit
def _errors(model, x, y, points, truth):
    """Under jit a failed fit gives NaN, where it would otherwise raise."""
    return truth - js.fit(model, x, y)(points)


def trials(name, problem, runs):
    dimension = len(problem.inputs)
    points = problem.inputs.sample(TEST_SETS * sum(TEST_SIZES), key=jax.random.key(1000))
    truth, folds = np.asarray(problem(points)), affordable_folds(runs)
    for seed in range(DESIGNS[dimension]):
        x = js.latin_hypercube(problem.inputs, runs, key=jax.random.key(seed))
        y, models = problem(x), ten_models(problem.inputs)
        held_out = [validate(model, as_runs(x, y, None), folds).errors for model in models]
        tested = np.array(list(map(partial(_errors, x=x, y=y, points=points, truth=truth), models)))
        held_out, tested = np.array(held_out) / truth.std(), tested / truth.std()
        parts = np.split(tested, TEST_SETS * np.cumsum(TEST_SIZES)[:-1], axis=1)
        sets = [part.reshape(len(models), TEST_SETS, -1).swapaxes(0, 1) for part in parts]
        moments = np.array([each @ each.swapaxes(1, 2) / each.shape[2] for each in sets])
        yield Trial(name, dimension, runs, seed, held_out @ held_out.T / runs, moments)


def main():
    from bench import ensemble_figures, ensemble_verdicts

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--reuse", action="store_true", help="report the last run again")
    js.enable_x64()
    if not parser.parse_args().reuse:
        results = []
        for dimension, sizes in RUNS.items():
            for runs in sizes:
                for name, problem in functions(dimension).items():
                    results += map(tuple, trials(name, problem, runs))
                jax.clear_caches()
        RESULTS.parent.mkdir(parents=True, exist_ok=True)
        RESULTS.write_bytes(pickle.dumps(results))
    results = [Trial(*each) for each in pickle.loads(RESULTS.read_bytes())]
    ensemble_figures.draw(
        SURFACES, results, TEST_SIZES, Path(__file__).parents[1] / "docs" / "figures"
    )
    ensemble_verdicts.report(results, TEST_SIZES)


if __name__ == "__main__":
    main()
