import jax
import numpy as np
import pytest

import jsurr as js

X = np.random.default_rng(0).normal(size=(30, 4)) * [1, 1e3, 1e-3, 1]
DIRECTION = np.array([1, 2e-3, -1e3, 0])


def ridge(x):
    return (x @ DIRECTION) ** 3 + x @ DIRECTION


SLOPES = np.outer(3 * (X @ DIRECTION) ** 2 + 1, DIRECTION)


@pytest.mark.parametrize("gradients", [SLOPES, ridge], ids=["given", "from a function"])
def test_a_ridge_has_one_direction(gradients):
    subspace, expected = js.active_subspace(X, gradients), DIRECTION * X.std(axis=0)
    np.testing.assert_allclose(
        subspace.directions[:, 0], expected / np.linalg.norm(expected), atol=1e-12
    )
    total = np.mean(np.sum((SLOPES * X.std(axis=0)) ** 2, axis=1))
    np.testing.assert_allclose(subspace.eigenvalues / total, [1, 0, 0, 0], atol=1e-12)


def test_a_cubic_in_the_subspace_is_exact_and_differentiable_despite_tied_eigenvalues():
    def predict(slopes):
        model = js.InSubspace(js.ResponseSurface(3), gradients=slopes)
        return js.fit(model, X, ridge(X))(2 * X[0])

    assert float(predict(SLOPES)) == pytest.approx(ridge(2 * X[0]))
    nudge = 1e-6 * np.random.default_rng(1).normal(size=X.shape) / X.std(axis=0)
    difference = float(predict(SLOPES + nudge) - predict(SLOPES - nudge)) / 2
    assert np.vdot(jax.grad(predict)(SLOPES), nudge) == pytest.approx(difference, rel=1e-5)


def test_bad_gradients():
    with pytest.raises(ValueError, match=r"one output's: \(30, 4\)"):
        js.active_subspace(X, SLOPES.T)
    with pytest.raises(ValueError, match="dimensions is 5, but x has 4"):
        js.fit(js.InSubspace(js.ResponseSurface(), 5), X, ridge(X))
