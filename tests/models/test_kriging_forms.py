"""Kriging's product kernels, known noise, gradients, chaos trends and sample paths."""

import jax
import numpy as np
import pytest
from scipy.optimize import minimize

import jsurr as js

RANDOM = np.random.default_rng(1)
X, POINTS = RANDOM.random((20, 2)), RANDOM.random((200, 2))


def simulate(x):
    return 3 + np.sin(5 * x[:, 0]) * np.exp(x[:, 1])


def slopes(x):
    return np.c_[5 * np.cos(5 * x[:, 0]) * np.exp(x[:, 1]), simulate(x) - 3]


Y = simulate(X)
# As DACE's manual writes them, with v = min(u, 1).
DACE = {
    "exponential": lambda u, v: np.exp(-u),
    "linear": lambda u, v: 1 - v,
    "spherical": lambda u, v: 1 - 1.5 * v + 0.5 * v**3,
    "cubic": lambda u, v: 1 - 3 * v**2 + 2 * v**3,
    "spline": lambda u, v: np.where(u <= 0.2, 1 - 15 * u**2 + 30 * u**3, 1.25 * (1 - v) ** 3),
}


def product(kernel, a, b, lengths):
    u = np.abs(a[:, None] - b[None]) / lengths
    return DACE[kernel](u, np.minimum(u, 1)).prod(axis=2)


def generalised_least_squares(covariance, trend, values):
    solved = np.linalg.solve(covariance, np.c_[trend, values])
    level = trend @ solved[:, 1] / (trend @ solved[:, 0])
    return level, solved[:, 1] - level * solved[:, 0]


def rmse(surrogate):
    return np.sqrt(np.mean((surrogate(POINTS) - simulate(POINTS)) ** 2))


@pytest.mark.parametrize("kernel", DACE)
def test_dace_kernels_match_a_direct_solve_at_a_peak_of_the_likelihood(kernel):
    def solve(lengths):
        matrix = product(kernel, X, X, lengths) + 1e-4 * np.eye(20)
        level, amplitudes = generalised_least_squares(matrix, np.ones(20), Y)
        return level, amplitudes, 20 * np.log(amplitudes @ Y) + np.linalg.slogdet(matrix)[1]

    surrogate = js.fit(js.Kriging(kernel, nugget=1e-4), X, Y)
    lengths = np.asarray(surrogate.length_scale)
    level, amplitudes, cost = solve(lengths)
    np.testing.assert_allclose(
        surrogate(POINTS), level + product(kernel, POINTS, X, lengths) @ amplitudes
    )
    shortest = np.ptp(X, axis=0) if kernel == "cubic" else 0
    assert np.all(lengths >= shortest * (1 - 1e-12))
    for nudge in 1 + 0.02 * np.r_[np.eye(2), -np.eye(2)]:
        assert solve(np.maximum(lengths * nudge, shortest))[2] > cost - 1e-3


def test_a_length_scale_is_in_the_users_units():
    surrogate = js.fit(
        js.Kriging("exponential", length_scale=50, nugget=0), [0, 100, 200], [0, 1, 0]
    )
    level, beyond = surrogate(np.array([1e6, 250]))
    assert beyond - level == pytest.approx(-level / np.e)


def test_known_noise_interpolates_the_exact_rows_in_any_order():
    x, noise, y = (
        np.array([0.9, 0.1, 0.6, 0.3]),
        np.array([0, 0.1, 0, 0.1]),
        np.array([1, 0.3, 0.8, 0.2]),
    )
    forward = js.fit(js.Kriging(noise_std=noise), x, y)
    backward = js.fit(js.Kriging(noise_std=noise[::-1]), x[::-1], y[::-1])
    np.testing.assert_allclose(forward(x)[::2], y[::2], atol=1e-9)
    np.testing.assert_allclose(forward.variance(x)[::2], 0, atol=1e-9)
    assert np.all(np.abs(forward(x) - y)[1::2] > 1e-3)
    np.testing.assert_allclose(backward(x), forward(x), atol=1e-6)


def test_known_noise_reaches_scipys_best_likelihood():
    noise = np.linspace(0.02, 0.4, 20)
    y = Y + noise * np.random.default_rng(0).normal(size=20)

    def cost(logs):
        squared = np.sum(((X[:, None] - X[None]) / np.exp(logs[:2])) ** 2, axis=2)
        covariance = np.exp(logs[2] - squared / 2) + np.diag(noise**2)
        _, amplitudes = generalised_least_squares(covariance, np.ones(20), y)
        return amplitudes @ y + np.linalg.slogdet(covariance)[1]

    surrogate = js.fit(js.Kriging(noise_std=noise), X, y)
    found = cost(np.log(np.r_[surrogate.length_scale, surrogate.process_variance]))
    assert found < min(minimize(cost, [start] * 3).fun for start in (-1.0, 0.0)) + 1e-6


def test_gradients_match_a_direct_solve_by_differences():
    x, lengths, step = X[:6], np.array([0.3, 0.5]), 1e-4
    probes = np.vstack([x, *(x + sign * step * e for e in np.eye(2) for sign in (1, -1))])
    observe = np.kron([[2 * step, 0, 0, 0, 0], [0, 1, -1, 0, 0], [0, 0, 0, 1, -1]], np.eye(6)) / (
        2 * step
    )

    def kernel(a, b):
        return np.exp(-np.sum(((a[:, None] - b[None]) / lengths) ** 2, axis=2) / 2)

    values, trend = np.r_[simulate(x), slopes(x).T.ravel()], observe.sum(axis=1)
    level, amplitudes = generalised_least_squares(
        observe @ kernel(probes, probes) @ observe.T, trend, values
    )
    surrogate = js.fit(
        js.Kriging(length_scale=lengths, nugget=0, gradients=slopes(x)), x, simulate(x)
    )
    np.testing.assert_allclose(
        surrogate(POINTS),
        level + kernel(POINTS, probes) @ observe.T @ amplitudes,
        atol=1e-3,
    )
    np.testing.assert_allclose(jax.vmap(jax.grad(surrogate))(x), slopes(x), atol=1e-7)


def test_gradients_follow_outputs_logarithms_and_gaps():
    x, given = X[:10], slopes(X[:10])
    given[3, 1] = np.nan
    plain = rmse(js.fit(js.Kriging("matern52", 1), x, simulate(x)))
    model = js.LogOutput(js.Kriging("matern52", 1, gradients=np.stack([given, 2 * given], axis=1)))
    both = js.fit(model, x, np.c_[simulate(x), 2 * simulate(x)])
    assert rmse(lambda points: both(points)[:, 0]) < plain / 2
    np.testing.assert_allclose(both(POINTS)[:, 1], 2 * both(POINTS)[:, 0], rtol=1e-4)
    np.testing.assert_allclose(jax.jacfwd(both)(x[0])[0], given[0], rtol=0.02)


def test_a_sparse_chaos_trend_carries_what_a_polynomial_can():
    inputs = js.Inputs(dict.fromkeys("ab", js.Uniform(0, 1)))
    surrogate = js.fit(js.Kriging(trend=js.SparsePCE(inputs)), X, X[:, 0] ** 4 + X[:, 0] * X[:, 1])
    assert surrogate([3.0, 2.0]) == pytest.approx(87)


def test_sample_paths_have_the_posteriors_mean_and_covariance():
    lengths, points = np.array([0.3, 0.5]), POINTS[:4] / 4
    model = js.Kriging("exponential", length_scale=lengths, nugget=0)
    surrogate = js.fit(model, X, np.c_[Y, -10 * Y])
    paths = np.asarray(surrogate.sample(np.vstack([points, X[:1]]), 40_000, key=jax.random.key(0)))
    assert paths.shape == (40_000, 5, 2)
    np.testing.assert_allclose(paths[:, 4] / [Y[0], -10 * Y[0]], 1, atol=1e-5)

    bordered = np.block(
        [[product("exponential", X, X, lengths), np.ones((20, 1))], [np.ones(20), 0]]
    )
    right = np.c_[product("exponential", points, X, lengths), np.ones(4)]
    shares = product("exponential", points, points, lengths) - right @ np.linalg.solve(
        bordered, right.T
    )
    scale = np.sqrt(surrogate.process_variance[1])
    np.testing.assert_allclose(np.cov(paths[:, :4, 1].T / scale), shares, atol=0.02)
    np.testing.assert_allclose(paths[:, :4].mean(axis=0), surrogate(points), atol=0.02 * scale)


@pytest.mark.parametrize(
    ("settings", "outputs", "message"),
    [
        ({"noise_std": [0.1, 0.2]}, 1, r"noise_std has shape \(2,\).*\(20,\)"),
        ({"noise_std": [0.1, -0.2]}, 1, "row 1"),
        ({"noise_std": 0.1, "nugget": 0.1}, 1, "Give one of them"),
        ({"gradients": np.ones((20, 3))}, 1, r"give \(20, 2\)"),
        ({"gradients": np.ones((20, 2))}, 2, r"give \(runs, 2, inputs\)"),
        ({"gradients": np.ones((20, 2)), "kernel": "linear"}, 1, "With gradients"),
        ({"trend": 3}, 1, "one of 0, 1, 2"),
    ],
)
def test_bad_settings(settings, outputs, message):
    with pytest.raises(ValueError, match=message):
        js.fit(js.Kriging(**settings), X, np.tile(Y, (outputs, 1)).T)
