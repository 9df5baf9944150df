import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import jsurr as js

PAIR = js.Inputs({"a": js.Uniform(0, 1), "b": js.Uniform(0, 1)})
X = np.random.default_rng(0).random((12, 2))


@pytest.mark.parametrize("name", ["ishigami", "borehole", "wing_weight", "truss"])
def test_200_runs_give_the_reference_indices(name):
    problem = getattr(js.problems, name)
    x = js.latin_hypercube(problem.inputs, 200, key=jax.random.key(0))
    found = js.sobol(js.fit(js.SparsePCE(problem.inputs), x, problem(x)), problem.inputs)
    np.testing.assert_allclose(found.total, problem.reference.total_sobol, atol=0.01)
    assert not found.total_error.any()
    if problem.reference.first_sobol:
        np.testing.assert_allclose(found.first, problem.reference.first_sobol, atol=0.01)


def test_sampled_indices_have_honest_error_bars():
    problem = js.problems.ishigami
    found = [js.sobol(problem, problem.inputs, key=jax.random.key(seed)) for seed in range(20)]
    misses = np.array([(each.first, each.total) for each in found])
    misses -= [problem.reference.first_sobol, problem.reference.total_sobol]
    scores = misses / [(each.first_error, each.total_error) for each in found]
    assert np.abs(misses).max() < 0.02
    assert 0.6 < np.sqrt(np.mean(scores**2)) < 1.5


@pytest.mark.parametrize("model", [js.PCE(PAIR), js.PCE(PAIR, 1), js.ResponseSurface(2)])
def test_a_sum_a_constant_and_a_large_offset(model):
    total = X[:, 0] + 2 * X[:, 1]
    found = js.sobol(js.fit(model, X, np.c_[total, np.full(12, 0.1), total + 1e9]), PAIR)
    for indices in (found.first, found.total):
        np.testing.assert_allclose(indices, [[0.2, 0.8], [np.nan] * 2, [0.2, 0.8]], atol=3e-3)
    assert "does not vary" in found.reason


def test_a_pce_under_other_inputs_is_not_read_off_its_coefficients():
    wider = js.Inputs({"a": js.Uniform(0, 2), "b": js.Uniform(0, 1)})
    found = js.sobol(js.fit(js.PCE(PAIR), X, X[:, 0] + 2 * X[:, 1]), wider)
    np.testing.assert_allclose(found.total, [0.5, 0.5], atol=3e-3)


def test_shapley_effects_of_a_correlated_linear_model():
    slopes, stds = np.array([1.0, -2.0, 0.5, 0.0]), np.array([1.0, 0.5, 3.0, 2.0])
    pairs = {("a", "b"): 0.6, ("b", "c"): -0.3, ("a", "d"): 0.7}
    inputs = js.Inputs({n: js.Normal(1, s) for n, s in zip("abcd", stds, strict=True)}, pairs)
    matrix = np.outer(stds, stds) * (inputs.copula @ inputs.copula.T)

    def explained(known):
        shared = matrix[list(known)] @ slopes
        return shared @ np.linalg.solve(matrix[np.ix_(known, known)], shared) if known else 0.0

    exact = np.zeros(4)
    for order in itertools.permutations(range(4)):
        exact[list(order)] += np.diff([explained(order[:k]) for k in range(5)])
    found = js.shapley(lambda x: x @ slopes, inputs)
    np.testing.assert_allclose(found.effects, exact / exact.sum(), atol=0.01)
    assert np.all(np.abs(found.effects - exact / exact.sum()) < 4 * found.error)
    assert len(js.plot_sensitivity(found).axes[0].patches) == 4
    with pytest.raises(ValueError, match=r"js\.shapley"):
        js.sobol(lambda x: x @ slopes, inputs)


def product(x):
    return jnp.prod(x, axis=1)


def lognormals(stds, correlation=None):
    return js.Inputs(
        {n: js.LogNormal(1, s) for n, s in zip("abc", stds, strict=False)}, correlation
    )


def test_the_indices_of_a_heavy_tailed_product():
    variances = np.array([16.0, 4.0, 0.5])
    whole = np.prod(1 + variances) - 1
    found = js.sobol(product, lognormals(np.sqrt(variances)))
    np.testing.assert_allclose(found.first, variances / whole, atol=0.02)
    total = variances / (1 + variances) * (whole + 1) / whole
    np.testing.assert_allclose(found.total, total, atol=0.02)

    too_heavy = js.sobol(product, lognormals([100, 100, 100]))
    assert np.isnan(too_heavy.total).all()
    assert "unsettled" in str(too_heavy)
    with pytest.raises(ValueError, match="unsettled"):
        js.plot_sensitivity(too_heavy)


def test_the_shapley_effects_of_a_heavy_tailed_product_of_correlated_inputs():
    inputs = lognormals([3.0, 1.0], {("a", "b"): 0.4})
    a, b = np.sqrt(np.log([10.0, 2.0]))
    # The variance of E[y | known], over the squared mean, is expm1 of that of E[log y | known].
    by_a, by_b, whole = np.expm1(
        [(a + 0.4 * b) ** 2, (b + 0.4 * a) ** 2, a * a + b * b + 0.8 * a * b]
    )
    share = (by_a + whole - by_b) / (2 * whole)
    np.testing.assert_allclose(js.shapley(product, inputs).effects, [share, 1 - share], atol=0.02)


def test_a_chaos_that_explodes_beyond_its_runs_gives_the_functions_shares():
    inputs = js.Inputs({"a": js.LogNormal(5, 1.5), "b": js.Uniform(-1, 1)})
    x = np.asarray(js.latin_hypercube(inputs, 200, key=jax.random.key(0)))
    chaos = js.fit(js.SparsePCE(inputs), x, np.sin(x[:, 0]) + x[:, 1])
    sines = np.var(np.sin(inputs.sample(10**5, key=jax.random.key(1))[:, 0]))
    assert np.sum(chaos.coefficients[1:] ** 2) > 1.5 * (sines + 1 / 3)
    expected = np.array([sines, 1 / 3]) / (sines + 1 / 3)
    np.testing.assert_allclose(js.sobol(chaos, inputs).total, expected, atol=0.02)


def test_the_gradient_of_a_failure_probability():
    inputs = js.Inputs({"load": js.LogNormal(2, 0.5), "idle": js.Uniform(0, 1)})

    def exact(mean, std):
        variance = np.log1p((std / mean) ** 2)
        return stats.norm.sf((np.log(4 / mean) + variance / 2) / variance**0.5)

    found = js.risk_gradient(lambda x: x[:, 0], inputs, js.FailureProbability(4.0))
    steps = [exact(2 + a, 0.5 + b) - exact(2 - a, 0.5 - b) for a, b in 1e-6 * np.eye(2)]
    expected = np.c_[np.array(steps) / 2e-6, [0, 0]]
    np.testing.assert_allclose(jnp.stack([found.by_mean, found.by_std]), expected, rtol=0.03)


def test_the_gradient_of_a_lower_quantile_of_a_uniform_input():
    found = js.risk_gradient(lambda x: 2 * x[:, 0], PAIR, js.Quantile(0.9, tail="lower"))
    np.testing.assert_allclose(found.by_mean, [2, 0], rtol=1e-6)
    np.testing.assert_allclose(found.by_std, [-0.8 * 12**0.5, 0], rtol=0.01)
