import jax
import numpy as np
import pytest
from scipy import stats

import jsurr as js

INPUTS = js.Inputs({"a": js.LogNormal.from_log(0, 0.5)})
LAW = stats.lognorm(0.5)
X = np.asarray(js.latin_hypercube(INPUTS, 150, key=jax.random.key(3)))[:, 0]
# Two light tails, and a polynomial, most of whose variance does lie beyond the runs.
FUNCTIONS = (np.log, np.tanh, lambda a: a**3)


@pytest.mark.parametrize("model", [js.PCE(INPUTS, 6), js.SparsePCE(INPUTS)], ids=lambda m: m.label)
def test_the_moments_under_a_lognormal_input_are_the_functions(model):
    chaos = js.fit(model, X, np.stack([each(X) for each in FUNCTIONS], axis=1))
    means = np.array([LAW.expect(each) for each in FUNCTIONS])
    stds = np.sqrt([LAW.expect(lambda a, f=each: f(a) ** 2) for each in FUNCTIONS] - means**2)
    np.testing.assert_allclose(chaos.std, stds, rtol=0.05)
    np.testing.assert_allclose((chaos.mean - means) / stds, 0, atol=0.01)
    assert chaos.reason is None


def test_a_heavy_tail_that_the_runs_leave_open_has_no_std_and_says_why():
    noisy = X**3 + 0.3 * np.random.default_rng(0).normal(size=len(X))
    chaos = js.fit(js.PCE(INPUTS, 6), X, noisy)
    assert np.isnan(chaos.std)
    assert "beyond the runs" in chaos.reason
