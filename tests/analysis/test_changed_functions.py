"""A user's function may read something that changes between two calls."""

import jax.numpy as jnp
import numpy as np
import pytest

import jsurr as js
from jsurr.testing import count_compilations


def test_a_quadrangle_reads_its_regret_afresh():
    slope = np.ones(())
    measure = js.Quadrangle(regret=lambda z: slope * jnp.maximum(z, 0))
    for slope[()], worst_mean in [(2, 3.5), (4, 4.0)]:
        assert float(measure([1.0, 2.0, 3.0, 4.0])) == pytest.approx(worst_mean)


def test_an_analysis_reads_its_function_afresh_and_compiles_only_for_a_change():
    inputs, slopes = js.Inputs({"a": js.Uniform(0, 1), "b": js.Uniform(0, 1)}), np.ones(2)

    def plane(x):
        return x @ slopes

    for slopes[1], shares in [(1, [0.5, 0.5]), (3, [0.1, 0.9])]:
        np.testing.assert_allclose(js.sobol(plane, inputs).total, shares, atol=0.01)
    with count_compilations() as compilations:
        js.sobol(plane, inputs)
    assert not compilations
