import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from scipy.optimize import minimize

import jsurr as js
from bench.laws import LAWS, excess_over_slsqp

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(30, 2))
Y = np.exp(0.5 * X.sum(axis=1)) + 0.3 * np.sin(2 * X[:, 0]) + 0.1 * RANDOM.normal(size=30)
QUADRATIC = js.ResponseSurface(2)
GROWTH = js.Parametric(lambda p, x: p[0] * jnp.exp(x @ p[1:]), np.array([1.0, 0.3, 0.3]))


@pytest.mark.parametrize("order", ["FSD", "ICX"])
@pytest.mark.parametrize("law", LAWS[:2], ids=lambda law: law.name)
def test_a_law_is_within_5_percent_of_slsqp_from_20_starts(law, order):
    assert max(excess_over_slsqp(law, order, seed) for seed in range(3)) < 0.05


@pytest.mark.parametrize(
    "measure",
    [
        js.AVaR(0.8),
        js.Entropic(0.2),
        js.Quadrangle(regret=lambda z: jnp.maximum(z, 0) * (3 + z)),
        js.Quadrangle(utility=lambda z: 0.1 * jnp.log1p(z / 0.1)),
    ],
    ids=lambda measure: measure.label,
)
def test_the_two_steps_reach_the_least_deviation_and_leave_errors_of_no_risk(measure):
    def deviation(p):
        return float(measure.deviation(Y - p[0] * np.exp(X @ p[1:])))

    safe = js.fit(js.Conservative(GROWTH, measure), X, Y)
    best = minimize(deviation, [1, 0.5, 0.5], method="Nelder-Mead", tol=1e-9).fun
    assert deviation(safe.base.parameters) < 1.005 * best
    assert measure(Y - safe(X)) < 1e-9
    assert measure(safe(X)) >= measure(Y)


def test_gradients_through_a_smoothed_quantile_fit():
    predict = jax.jit(lambda y: js.fit(js.Conservative(GROWTH, js.AVaR(0.8)), X, y)(X[0]))
    nudge = 1e-5 * np.random.default_rng(1).normal(size=30)
    difference = float(predict(Y + nudge) - predict(Y - nudge)) / 2
    assert float(jax.grad(predict)(Y) @ nudge) == pytest.approx(difference, rel=1e-2)


def test_a_network_that_can_pass_through_its_runs_is_judged_on_held_out_predictions():
    layers = eqx.nn.MLP(2, "scalar", 10, 1, jnp.tanh, key=jax.random.key(0))
    network = js.Parametric(lambda layers, x: layers(x), layers, penalty=1e-6)
    safe = js.fit(js.Conservative(network, js.FSD()), X, Y)
    assert np.std(safe(X) - Y) < 0.02
    assert np.mean(safe(X) - Y) > 0.1


@pytest.mark.parametrize(
    ("order", "smoothing", "optimizer"),
    [
        (js.FSD(), "quintic", None),
        (js.FSD(), "softplus", optax.adam(0.03)),
        (js.ICX(), "quartic", optax.lbfgs()),
        (js.ICX(), "softplus", None),
    ],
    ids=["quintic", "adam", "quartic", "softplus"],
)
def test_the_lagrangian_alone_converges_at_any_scale(order, smoothing, optimizer):
    solver = js.Lagrangian(smoothing, optimizer=optimizer, finish=False)
    best = np.mean((js.fit(js.Conservative(QUADRATIC, order), X, Y)(X) - Y) ** 2)
    for scale in (1e-9, 1e9):
        safe = js.fit(js.Conservative(QUADRATIC, order, solver), X, scale * Y)
        assert js.certify(safe, X, scale * Y, order).holds
        assert np.mean((safe(X) / scale - Y) ** 2) < 1.25 * best
        history = safe.convergence
        assert np.all(np.diff(history.width) < 0)
        assert history.violation[-1] < 0.02 * history.rmse[-1]
        assert history.rmse[-1] / scale == pytest.approx(np.sqrt(best), rel=0.15)


def test_gradients_through_the_lagrangian_alone():
    model = js.Conservative(QUADRATIC, js.ICX(), js.Lagrangian(finish=False))
    predict = jax.jit(lambda y: js.fit(model, X, y)(X[0]))
    nudge = 1e-3 * np.random.default_rng(1).normal(size=30)
    difference = float(predict(Y + nudge) - predict(Y - nudge)) / 2
    assert float(jax.grad(predict)(Y) @ nudge) == pytest.approx(difference, rel=0.02)


def test_a_solver_is_for_orders():
    with pytest.raises(ValueError, match=r"not for AVaR 0\.9"):
        js.Conservative(QUADRATIC, js.AVaR(0.9), js.Lagrangian())
    with pytest.raises(ValueError, match="such as optax"):
        js.Lagrangian(optimizer="adam")
