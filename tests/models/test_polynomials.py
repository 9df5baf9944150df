import itertools
import re

import jax
import numpy as np
import pytest
from scipy import integrate, special, stats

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


def basis_at(distribution, degree, x):
    model = js.PCE(js.Inputs({"x": distribution}), degree)
    return np.asarray(jax.jit(lambda x: jax.vmap(model.basis(x, None, None))(x))(x[:, None]))


@pytest.mark.parametrize(
    "distribution",
    [js.LogNormal(2, 0.6), js.Gumbel(5, 2), js.Weibull(3, 1), js.Truncated(js.Normal(0, 1), 0, 2)],
)
def test_pce_basis_is_orthonormal(distribution):
    scores = np.linspace(-12, 12, 2001)
    values = basis_at(distribution, 4, distribution.from_normal(scores))
    products = values[:, :, None] * values[:, None] * stats.norm.pdf(scores)[:, None, None]
    np.testing.assert_allclose(integrate.trapezoid(products, scores, axis=0), np.eye(5), atol=1e-8)


@pytest.mark.parametrize(
    ("distribution", "classical"),
    [
        (js.Normal(0, 1), special.eval_hermitenorm),
        (js.Uniform(-1, 1), special.eval_legendre),
        (js.Gamma(3, 3**0.5), lambda k, x: special.eval_genlaguerre(k, 2, x)),
        (js.Beta(-0.2, 0.4, -1, 1), lambda k, x: special.eval_jacobi(k, 2, 1, x)),
    ],
    ids=["hermite", "legendre", "laguerre", "jacobi"],
)
def test_pce_basis_is_the_classical_one_up_to_the_highest_degree(distribution, classical):
    x = np.array([0.13, 0.41, 0.77])
    ratios = basis_at(distribution, 24, x) / classical(np.arange(25)[None], x[:, None])
    np.testing.assert_allclose(ratios / ratios[:1], 1, rtol=1e-6)


def test_a_hyperbolic_set_is_that_of_a_brute_force_filter():
    inputs = js.Inputs(dict.fromkeys("abc", js.Uniform(0, 1)))
    x = inputs.sample(60, key=jax.random.key(0))
    powers = js.fit(js.PCE(inputs, 5, hyperbolic=0.6), x, x[:, 0]).basis.powers
    grid = itertools.product(range(6), repeat=3)
    expected = [p for p in grid if np.sum(np.array(p) ** 0.6) <= 5**0.6 + 1e-9]
    assert sorted(map(tuple, powers.tolist())) == expected


def test_correlated_inputs_have_no_moments_in_the_coefficients():
    inputs = js.Inputs(dict.fromkeys("ab", js.Normal(0, 1)), {("a", "b"): 0.8})
    x = inputs.sample(20, key=jax.random.key(0))
    product = js.fit(js.PCE(inputs), x, x[:, 0] * x[:, 1])
    assert product([2.0, 3.0]) == pytest.approx(6)
    with pytest.raises(ValueError, match="correlated"):
        _ = product.mean


def test_pce_gives_the_trusss_exact_moments():
    truss = js.problems.truss
    x = js.latin_hypercube(truss.inputs, 600, key=jax.random.key(0), optimise=False)
    chaos = js.fit(js.PCE(truss.inputs, 3), x, truss(x))
    assert chaos.mean == pytest.approx(0.07940062, rel=1e-4)
    assert chaos.std == pytest.approx(0.01108378, rel=1e-3)


def test_limits_and_mismatches():
    with pytest.raises(ValueError, match=r"Degree 12 in 50 inputs.*limit is 3,000"):
        js.fit(js.ResponseSurface(12), np.ones((9, 50)), np.ones(9))
    with pytest.raises(ValueError, match="3 columns, but there are 10 inputs"):
        js.fit(js.PCE(js.problems.truss.inputs), np.ones((99, 3)), np.ones(99))
    with pytest.raises(ValueError, match="whole number"):
        js.ResponseSurface(1.5)
