import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import integrate, stats

import jsurr as js

RARE = stats.norm.isf(1e-6)


def normal(dimension):
    return js.Inputs({f"x{j}": js.Normal(0, 1) for j in range(dimension)})


@pytest.mark.parametrize(
    ("function", "dimension", "limit"),
    [
        (lambda x: jnp.sum(x, axis=1), 25, 5 * RARE),
        (lambda x: jnp.sum(x**2, axis=1), 3, stats.chi2.isf(1e-6, 3)),
        (lambda x: jnp.max(jnp.abs(x), axis=1), 3, stats.norm.isf(1e-6 / 6)),
        (lambda x: jnp.maximum(x[:, 0] / 2, 5 * x[:, 1] - 4 * RARE), 3, RARE),
    ],
    ids=["plane", "sphere", "six regions", "hidden region"],
)
def test_one_in_a_million_and_its_error(function, dimension, limit):
    def run(seed):
        measure, key = js.FailureProbability(limit), jax.random.key(seed)
        found = js.propagate(function, normal(dimension), measure, key=key, samples=2**14)
        return found.estimate, found.standard_error

    estimates, errors = np.array([run(seed) for seed in range(12)]).T / 1e-6
    assert estimates.mean() == pytest.approx(1, abs=0.03)
    assert 0.4 < estimates.std() / errors.mean() < 1.8
    assert errors.max() < 0.08


def needles(parameters, x):
    """Two thin parabolic regions along a diagonal, and a half space."""
    narrowness, distance = parameters
    along = jnp.sum(x[:, :4], axis=1) / 2
    across = jnp.sum(x[:, :4] ** 2, axis=1) - along**2
    return jnp.maximum(jnp.abs(along) - narrowness * across, x[:, 4] + 3 - distance)


@pytest.mark.parametrize(("narrowness", "distance"), [(300.0, 50.0), (10.0, 4.6)])
def test_narrow_regions_alone_and_beside_a_broad_one(narrowness, distance):
    def density(reach):
        return 2 * stats.norm.pdf(reach) * stats.chi2.cdf((reach - 3) / narrowness, 3)

    exact = integrate.quad(density, 3, 12, epsabs=0)[0] + stats.norm.sf(distance)
    function = jax.tree_util.Partial(needles, (narrowness, distance))
    for seed in range(2):
        key = jax.random.key(seed)
        found = js.propagate(function, normal(5), js.FailureProbability(3.0), key=key)
        assert found.reason is None
        assert abs(found.estimate - exact) < 3.5 * found.standard_error < 0.6 * exact


def test_a_failure_that_is_never_seen_is_not_called_impossible():
    def in_a_speck(x):
        return 1.0 * (jnp.abs(x[:, 0] - 2) < 1e-9)

    found = js.propagate(in_a_speck, normal(1), js.FailureProbability(0.5), samples=2**12)
    assert found.estimate == 0 < found.standard_error
    assert "No point passed the limit" in str(found)


def test_the_published_probabilities_of_the_truss():
    truss = js.problems.truss
    for limit, expected in truss.reference.failure_probability.items():
        found = js.propagate(truss, truss.inputs, js.FailureProbability(limit))
        assert found.estimate == pytest.approx(expected, rel=0.04)


def test_several_outputs_a_lower_tail_and_the_gradient_in_the_inputs():
    def risks(mean, std):
        inputs, measure = js.Inputs({"a": js.Normal(mean, std)}), js.AVaR(0.99, tail="lower")
        return js.propagate(lambda x: jnp.hstack([x, -2 * x]), inputs, measure).estimate

    depth = stats.norm.pdf(stats.norm.ppf(0.99)) / 0.01
    slopes = jax.jit(jax.jacfwd(risks, (0, 1)))(1.0, 2.0)
    np.testing.assert_allclose(slopes, [[1, -2], [-depth, -2 * depth]], rtol=1e-3)


def test_a_function_may_be_undefined_only_far_out():
    def log_shifted(shift, x):
        return jnp.log(x[:, 0] + shift)

    def median(shift):
        function = jax.tree_util.Partial(log_shifted, shift)
        return js.propagate(function, normal(1), js.Quantile(0.5)).estimate

    assert median(6.0) == pytest.approx(np.log(6), abs=1e-3)
    with pytest.raises(ValueError, match="not finite over the inputs"):
        median(1.0)
