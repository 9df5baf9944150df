import jax
import numpy as np
import pytest

import jsurr as js

INPUTS = js.problems.branin.inputs
X = np.asarray(js.latin_hypercube(INPUTS, 14, key=jax.random.key(0)))
Y = np.asarray(js.problems.branin(X)) + np.random.default_rng(0).normal(size=14)
POINTS = X[:3] + 0.5
PLANE = js.ResponseSurface(1)


def test_press_weights_of_every_family():
    members = [js.Kriging(), js.RBF(), PLANE, js.PCE(INPUTS, 2)]
    errors = np.array([js.cross_validate(member, X, Y).rmse for member in members])
    expected = 1 / (errors + 0.05 * errors.mean())
    expected /= expected.sum()
    blend = js.fit(js.Ensemble(members), X, Y)
    np.testing.assert_allclose(blend.weights, expected, rtol=1e-4)
    np.testing.assert_allclose(blend.member_rmse, errors, rtol=1e-4)
    predictions = np.array([member(POINTS) for member in blend.members])
    np.testing.assert_allclose(blend(POINTS), blend.weights @ predictions)


def test_a_member_that_cannot_be_fitted_gets_no_weight():
    blend = js.fit(js.Ensemble([js.ResponseSurface(5), PLANE]), X, Y)
    assert blend.weights.tolist() == [0, 1]
    assert "needs at least 21" in blend.members[0].diagnostics.reason()
    np.testing.assert_allclose(blend(POINTS), js.fit(PLANE, X, Y)(POINTS))
    with pytest.raises(ValueError, match="needs at least 21"):
        js.fit(js.Ensemble([js.ResponseSurface(5)]), X, Y)


def test_each_output_has_its_own_weights_even_with_no_error():
    model = js.Ensemble([js.ResponseSurface(0), PLANE], folds=4)
    weights = js.fit(model, X, np.c_[X[:, 0], np.zeros(14)]).weights
    np.testing.assert_allclose(weights, [[1 / 42, 41 / 42], [0.5, 0.5]])


def test_bad_members():
    with pytest.raises(ValueError, match="list of models"):
        js.Ensemble([])
    with pytest.raises(ValueError, match="not str"):
        js.Ensemble(["kriging"])
