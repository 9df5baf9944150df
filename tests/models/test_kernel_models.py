import jax
import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

import jsurr as js

RANDOM = np.random.default_rng(0)
X, POINTS = RANDOM.random((30, 2)), RANDOM.random((7, 2))
Y = np.sin(5 * X[:, 0]) + X[:, 1] ** 2
NOISY = Y + 0.1 * RANDOM.normal(size=30)
CORRELATIONS = {
    "gaussian": lambda r: np.exp(-(r**2) / 2),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 * r**2 / 3) * np.exp(-(5**0.5) * r),
}


def correlate(kernel, a, b, lengths):
    return CORRELATIONS[kernel](cdist(a / lengths, b / lengths))


@pytest.mark.parametrize("kernel", CORRELATIONS)
def test_kriging_matches_the_bordered_system_and_is_smooth_at_its_runs(kernel):
    lengths, trend = np.array([0.3, 0.8]), np.c_[np.ones(30), X]
    matrix = correlate(kernel, X, X, lengths) + 0.01 * np.eye(30)
    bordered = np.block([[matrix, trend], [trend.T, np.zeros((3, 3))]])
    right = np.c_[correlate(kernel, POINTS, X, lengths), np.ones(7), POINTS]
    solution = np.linalg.solve(bordered, np.r_[NOISY, 0, 0, 0])
    unexplained = 1 - np.sum(right * np.linalg.solve(bordered, right.T).T, axis=1)

    surrogate = js.fit(js.Kriging(kernel, 1, length_scale=lengths, nugget=0.01), X, NOISY)
    np.testing.assert_allclose(surrogate(POINTS), right @ solution, rtol=1e-9)
    process = solution[:30] @ NOISY / 30
    np.testing.assert_allclose(surrogate.variance(POINTS, noise=False), process * unexplained)
    np.testing.assert_allclose(surrogate.variance(POINTS), process * (unexplained + 0.01))
    np.testing.assert_allclose(surrogate.length_scale, lengths)

    steps, slope = 1e-6 * np.eye(2), jax.vmap(jax.grad(surrogate))
    differences = (slope(X[0] + steps) - slope(X[0] - steps)) / 2e-6
    np.testing.assert_allclose(jax.hessian(surrogate)(X[0]), differences, rtol=1e-3)


@pytest.mark.parametrize("kernel", ["gaussian", "matern52"])
def test_kriging_reaches_scipys_best_likelihood(kernel):
    def cost(logs):
        matrix = correlate(kernel, X, X, np.exp(logs[:2])) + np.exp(logs[2]) * np.eye(30)
        inverse = np.linalg.inv(matrix)
        residuals = NOISY - inverse.sum(axis=0) @ NOISY / inverse.sum()
        return 15 * np.log(residuals @ inverse @ residuals) + np.linalg.slogdet(matrix)[1] / 2

    starts = np.random.default_rng(0).uniform([-2, -2, -9], [1, 1, 0], (10, 3))
    best = min(minimize(cost, s, bounds=[(-5, 5), (-5, 5), (-15, 2)]).fun for s in starts)
    surrogate = js.fit(js.Kriging(kernel), X, NOISY)
    assert cost(np.log(np.r_[surrogate.length_scale, surrogate.nugget])) < best + 1e-5
    assert 0.05 < np.sqrt(surrogate.nugget * surrogate.process_variance) < 0.2


def test_kriging_on_25_runs_of_branin():
    branin = js.problems.branin
    points = branin.inputs.sample(2000, key=jax.random.key(99))
    errors = []
    for seed in range(60):
        x = js.latin_hypercube(branin.inputs, 25, key=jax.random.key(seed))
        misses = js.fit(js.Kriging(), x, branin(x))(points) - branin(points)
        errors.append(np.sqrt(np.mean(misses**2)) / np.std(branin(points)))
    # SMT 2.15 has a median of 0.0367 on these designs. A search that sticks gives 0.15 or more.
    assert np.median(errors) < 1.1 * 0.0367
    assert np.max(errors) < 0.1


def test_each_output_has_its_own_variance():
    variance = js.fit(js.Kriging(), X, np.c_[NOISY, 100 * NOISY]).variance(POINTS)
    np.testing.assert_allclose(np.sqrt(variance[:, 1] / variance[:, 0]), 100, rtol=1e-4)


@pytest.mark.parametrize(
    ("kernel", "scipys"),
    [
        ("cubic", "cubic"),
        ("thin_plate", "thin_plate_spline"),
        ("multiquadric", "multiquadric"),
        ("inverse_multiquadric", "inverse_multiquadric"),
    ],
)
def test_rbf_matches_scipy(kernel, scipys):
    surrogate = js.fit(js.RBF(kernel, smoothing=0), X, NOISY)
    shape, spread = float(surrogate.kernel.scales[0]), X.std(axis=0)
    expected = RBFInterpolator(X / spread, NOISY, kernel=scipys, epsilon=shape, degree=1)
    np.testing.assert_allclose(surrogate(POINTS), expected(POINTS / spread), atol=1e-6)


@pytest.mark.parametrize("trend", [None, 0, 2])
def test_rbf_tunes_its_width(trend):
    truth = np.sin(5 * POINTS[:, 0]) + POINTS[:, 1] ** 2
    np.testing.assert_allclose(js.fit(js.RBF(trend=trend), X, Y)(POINTS), truth, atol=0.05)


@pytest.mark.parametrize(
    "model", [js.Kriging(nugget=0), js.RBF(smoothing=0)], ids=["kriging", "rbf"]
)
def test_an_interpolant_names_rows_that_conflict(model):
    np.testing.assert_allclose(js.fit(model, X, Y)(X), Y, atol=1e-4)
    x, y = np.vstack([X[:29], X[4] + 1e-9]), np.r_[Y[:29], Y[4] + 1e-3]
    with pytest.raises(ValueError, match=r"row (4 .*row 29|29 .*row 4)\."):
        js.fit(model, x, y)


def test_bad_settings_and_limits():
    with pytest.raises(ValueError, match="'gaussian', 'matern52'"):
        js.Kriging("gauss")
    with pytest.raises(ValueError, match="needs trend=1"):
        js.RBF("cubic", trend=None)
    with pytest.raises(ValueError, match="3 values, but x has 2"):
        js.fit(js.Kriging(length_scale=[1, 2, 3]), X, Y)
    with pytest.raises(ValueError, match="at most 10,000 runs"):
        js.fit(js.Kriging(), np.arange(1e6), np.arange(1e6))


def test_newrbe_interpolates_with_one_unit_left_out():
    units = 2.0 ** -((cdist(X, X) / 0.2) ** 2)
    surrogate = js.fit(js.NewRBE(0.2), X, Y)
    used = np.asarray(surrogate.amplitudes)[:30] != 0
    assert used.sum() == 29
    solution = np.linalg.solve(np.c_[units[:, used], np.ones(30)], Y)
    expected = np.c_[2.0 ** -((cdist(POINTS, X[used]) / 0.2) ** 2), np.ones(7)] @ solution
    np.testing.assert_allclose(surrogate(POINTS), expected)


@pytest.mark.parametrize("model", [js.NewRBE(100), js.Kriging(length_scale=100, nugget=0)])
def test_a_kernel_too_flat_for_its_data_is_an_error(model):
    x = np.linspace(0, 1, 20)
    with pytest.raises(js.FitError, match="misses row"):
        js.fit(model, x, np.sin(6 * x))
