import jax
import numpy as np
import pytest
from scipy.io import loadmat
from scipy.optimize import minimize
from scipy.stats import qmc

from jsurr import problems


def spread_over(problem, power, seed=0):
    unit = qmc.Sobol(len(problem.inputs), seed=seed).random_base2(power)
    return np.asarray(jax.jit(problem.inputs.from_unit)(unit))


def test_truss_equals_public_finite_element_runs(data):
    runs = loadmat(data / "truss" / "Truss_Experimental_Design.mat")
    np.testing.assert_allclose(problems.truss(runs["X"]), -runs["Y"][:, 0], rtol=1e-12)


@pytest.mark.parametrize("name", ["truss", "wing_weight", "borehole", "ishigami", "exponential"])
def test_reference_values_match_a_large_sample(name):
    problem = problems.exponential(1) if name == "exponential" else getattr(problems, name)
    simulate, known, x = jax.jit(problem), problem.reference, spread_over(problem, 18)
    y = np.asarray(simulate(x))
    np.testing.assert_allclose([y.mean(), y.std()], [known.mean, known.std], rtol=3e-3)
    for level, quantile in known.quantile.items():
        assert np.quantile(y, level) == pytest.approx(quantile, rel=2e-3)
        assert y[y > np.quantile(y, level)].mean() == pytest.approx(known.avar[level], rel=2e-3)
    for limit, probability in known.failure_probability.items():
        assert np.mean(y > limit) == pytest.approx(
            probability, abs=3 * (probability / len(y)) ** 0.5
        )
    other = np.random.default_rng(0).permutation(x)
    for column, total in enumerate(known.total_sobol):
        redrawn = simulate(np.where(np.arange(x.shape[1]) == column, other, x))
        assert np.mean((y - redrawn) ** 2) / (2 * y.var()) == pytest.approx(total, abs=5e-3)


@pytest.mark.parametrize(
    "name",
    [name for name in problems.__all__ if name in vars(problems.surfaces) and name.islower()],
)
def test_published_minima(name):
    problem = getattr(problems, name)
    x, simulate = spread_over(problem, 16), jax.jit(problem)
    options = {"xatol": 1e-9, "fatol": 1e-12}
    starts = x[np.argsort(simulate(x))[:10]]
    best = min(minimize(simulate, s, method="Nelder-Mead", options=options).fun for s in starts)
    assert best == pytest.approx(problem.reference.minimum, abs=1e-7)


def test_goldstein_price_away_from_its_minimum():
    np.testing.assert_allclose(problems.goldstein_price([[1.8, 0.2], [1.2, 0.8]]), [84, 840])
