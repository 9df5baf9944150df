import itertools
import re

import jax
import numpy as np
import pytest
from scipy import integrate, stats

import jsurr as js

NIST_DEGREES = {"Norris": 1, "Pontius": 2, "Filip": 10, "Longley": 1}
NIST_DEGREES |= {"Wampler3": 5, "Wampler4": 5, "Wampler5": 5}


@pytest.mark.parametrize(("name", "degree"), NIST_DEGREES.items())
def test_nist_certified_residual_standard_deviation(data, name, degree):
    path = data / "nist" / f"{name}.dat"
    certified = float(re.search(r"Residual\s+Standard Deviation\s+(\S+)", path.read_text())[1])
    table = np.loadtxt(path, skiprows=60)
    x, y = table[:, 1:], table[:, 0]
    surrogate = js.fit(js.ResponseSurface(degree), x, y)
    freedom = len(y) - len(surrogate.coefficients)
    assert np.sqrt(np.sum((y - surrogate(x)) ** 2) / freedom) == pytest.approx(certified, rel=1e-9)


def test_two_level_design_drops_the_squares_and_has_finite_gradients():
    x = np.array(list(itertools.product([-1.0, 1.0], repeat=3)))
    y, point = 1 + x[:, 0] + 2 * x[:, 1] * x[:, 2], np.array([0.5, 0.2, -0.5])
    predict = jax.value_and_grad(lambda y: js.fit(js.ResponseSurface(2), x, y)(point))
    value, gradient = predict(y)
    assert value == pytest.approx(1.3)
    assert gradient @ y == pytest.approx(1.3)


def test_pce_of_high_degree_far_from_zero():
    inputs = js.Inputs({"x": js.Normal(100, 0.1)})
    x = inputs.sample(40, key=jax.random.key(0))
    coefficients = js.fit(js.PCE(inputs, 6), x, x[:, 0]).coefficients
    np.testing.assert_allclose(coefficients, [100, 0.1, 0, 0, 0, 0, 0], atol=1e-10)


@pytest.mark.parametrize(
    "distribution", [js.Uniform(1, 3), js.Normal(2, 3), js.LogNormal(2, 0.6), js.Gumbel(5, 2)]
)
def test_pce_basis_is_orthonormal(distribution):
    basis = js.PCE(js.Inputs({"x": distribution}), 4).basis(np.zeros((1, 1)), np.ones(1))
    scores = np.linspace(-12, 12, 2001)
    values = np.asarray(jax.vmap(basis)(distribution.from_normal(scores)[:, None]))
    products = values[:, :, None] * values[:, None] * stats.norm.pdf(scores)[:, None, None]
    np.testing.assert_allclose(integrate.trapezoid(products, scores, axis=0), np.eye(5), atol=1e-8)


def test_pce_gives_the_trusss_exact_moments():
    truss = js.problems.truss
    x = js.latin_hypercube(truss.inputs, 600, key=jax.random.key(0), optimise=False)
    coefficients = js.fit(js.PCE(truss.inputs, 3), x, truss(x)).coefficients
    assert coefficients[0] == pytest.approx(0.07940062, rel=1e-4)
    assert np.linalg.norm(coefficients[1:]) == pytest.approx(0.01108378, rel=1e-3)


def test_limits_and_mismatches():
    with pytest.raises(ValueError, match=r"Degree 12 in 50 inputs.*limit is 3,000"):
        js.fit(js.ResponseSurface(12), np.ones((9, 50)), np.ones(9))
    with pytest.raises(ValueError, match="3 columns, but there are 10 inputs"):
        js.fit(js.PCE(js.problems.truss.inputs), np.ones((99, 3)), np.ones(99))
    with pytest.raises(ValueError, match="whole number"):
        js.ResponseSurface(1.5)
