import pickle
import types

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.optimize import curve_fit

import jsurr as js
from jsurr.testing import count_compilations


def test_a_law_with_parameters_far_apart_in_size_matches_scipy():
    kelvin = np.linspace(300, 420, 15)
    rates = 3e9 * np.exp(-6e3 / kelvin) * (1 + 0.02 * np.random.default_rng(0).normal(size=15))
    arrhenius = js.Parametric(lambda p, t: p["a"] * jnp.exp(-p["e"] / t), {"a": 1e6, "e": 3000})
    fitted = js.fit(arrhenius, kelvin, rates).parameters
    expected, _ = curve_fit(
        lambda t, a, e: a * np.exp(-e / t), kelvin, rates, [3e9, 6e3], ftol=1e-15
    )
    np.testing.assert_allclose([fitted["a"], fitted["e"]], expected, rtol=1e-5)


def test_a_constant_of_any_size_from_the_same_guess():
    x = np.random.default_rng(0).uniform(1, 2, (10, 3)) * [5e4, 1, 2e11]
    law = js.Parametric(lambda p, x: p["c"] * x[0] / (x[1] * x[2]), {"c": 1.0})
    constants = np.array([1e-12, 7.0, -3e14])
    fitted = js.fit(law, x, np.outer(x[:, 0] / (x[:, 1] * x[:, 2]), constants))
    np.testing.assert_allclose(fitted.parameters["c"], constants, rtol=1e-9)


def test_a_network_with_more_weights_than_runs():
    network = eqx.nn.MLP(2, "scalar", 12, 1, jnp.tanh, key=jax.random.key(0))
    x, points = np.random.default_rng(0).uniform(-1, 1, (2, 40, 2))
    model = js.Parametric(lambda net, x: net(x), network, penalty=1e-7)
    fitted = js.fit(model, x, np.sin(2 * x[:, 0]) * x[:, 1])
    assert np.std(fitted(points) - np.sin(2 * points[:, 0]) * points[:, 1]) < 0.01
    assert fitted.parameters(points[0]) == pytest.approx(fitted(points[0]))
    with pytest.raises(ValueError, match="40 usable runs and needs at least 49"):
        js.fit(js.Parametric(model.formula.function, network), x, x[:, 0])


def test_failures_name_their_cause(tmp_path):
    x = np.arange(1.0, 6.0)
    for law in (lambda p, x: jnp.log(p - x), lambda p, x: jnp.exp(p - 1e4 * x)):
        with pytest.raises(js.FitError, match="met NaN or a plateau"):
            js.fit(js.Parametric(law, 0.0), x, x)
    with pytest.raises(ValueError, match=r"returned shape \(2,\)"):
        js.fit(js.Parametric(lambda p, x: p * x, 1.0), np.c_[x, x], x)
    with pytest.raises(ValueError, match="function and its initial parameters"):
        js.Parametric(lambda p, x: x, {})
    with pytest.raises(ValueError, match="holds no code"):
        js.save(tmp_path / "law.jsurr", js.fit(js.Parametric(lambda p, x: p * x, 1.0), x, x))


STATE = types.SimpleNamespace(power=1.0, factors=np.ones(2))


def stateful_law(c, x):
    return c * (STATE.factors @ x) ** STATE.power


def test_each_fit_reads_the_functions_state_afresh_and_keeps_it(monkeypatch):
    x, model = np.random.default_rng(0).uniform(1, 2, (8, 2)), js.Parametric(stateful_law, 1.0)
    y, fits = x.prod(axis=1), []
    monkeypatch.setattr(STATE, "factors", np.ones(2))
    for power, factor in [(1.0, 1.0), (1 + 1e-7, 1.0), (1 + 1e-7, 3.0)]:
        monkeypatch.setattr(STATE, "power", power)
        STATE.factors[1] = factor
        shape = (x @ STATE.factors) ** power
        fits.append((js.fit(model, x, y), shape * (shape @ y) / (shape @ shape)))
    for surrogate, expected in fits:
        np.testing.assert_allclose(surrogate(x), expected, rtol=1e-9)
    with count_compilations() as compilations:
        latest = js.fit(js.Parametric(stateful_law, 1.0), x, y)
    assert not compilations
    np.testing.assert_allclose(pickle.loads(pickle.dumps(latest))(x), expected, rtol=1e-9)


def test_a_changed_function_is_seen_through_a_wrapper_that_changes_the_inputs():
    x, slopes = np.array([0.0, 1.0, 2.0, 0.0]), np.array([1.0, 2.0])
    model = js.WithCategories(js.Parametric(lambda c, x: c + slopes @ x, 0.0), {0: 3})
    for last in (2.0, 6.0):
        slopes[1] = last
        fitted = js.fit(model, x, x)
        assert float(fitted(2) - fitted(0)) == pytest.approx(last)


def test_a_function_with_a_loop_can_be_exported():
    def cube(c, x):
        return jax.lax.fori_loop(0, 3, lambda _, product: product * x[0], c)

    x, module = np.arange(1.0, 6.0), {}
    exec(js.export(js.fit(js.Parametric(cube, 1.0), x, 2 * x**3)), module)
    np.testing.assert_allclose(module["predict"](x[:, None]).ravel(), 2 * x**3)
