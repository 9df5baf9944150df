import jax
import numpy as np
import pytest
from scipy.optimize import minimize

import jsurr as js
from jsurr.models.ensemble.weighting import weigh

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


@pytest.mark.parametrize("rule", ["best", "diagonal", "equal"])
def test_simple_rules(rule):
    members = [js.ResponseSurface(degree) for degree in (0, 1, 2)]
    errors = np.array([js.cross_validate(member, X, Y).rmse for member in members])
    scores = {"best": errors == errors.min(), "diagonal": errors**-2, "equal": np.ones(3)}[rule]
    blend = js.fit(js.Ensemble([js.ResponseSurface(5), *members], rule), X, Y)
    np.testing.assert_allclose(blend.weights, [0, *scores / scores.sum()])


def test_optimal_weights_match_slsqp_with_twins_and_an_exploding_member():
    solve = jax.jit(weigh, static_argnums=0)
    for seed in range(20):
        random = np.random.default_rng(seed)
        errors = random.normal(size=(6, 3)) @ random.normal(size=(3, 12))
        errors += errors[:1] + 0.3 * random.normal(size=errors.shape)
        moments = errors @ errors.T / 12
        best = minimize(
            lambda w, moments=moments: w @ moments @ w,
            np.full(6, 1 / 6),
            bounds=[(0, 1)] * 6,
            constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
            tol=1e-14,
        )
        padded = np.vstack([errors, errors[1], 1e12 * best.x @ errors, np.full(12, np.nan)])
        weights, _ = solve("optimal", padded, np.full(12, 1 / 12), np.arange(9) < 8)
        assert weights.min() >= 0
        assert weights.sum() == pytest.approx(1)
        assert np.mean((weights[:8] @ padded[:8]) ** 2) == pytest.approx(best.fun, rel=1e-6)


def test_weights_from_a_test_set_for_each_output():
    members, tests = [PLANE, js.ResponseSurface(2)], X[:6] + 1
    truth = np.c_[js.problems.branin(tests), tests[:, 0]]
    truth[0, 0] = np.nan
    blend = js.fit(js.Ensemble(members, "equal"), X, np.c_[Y, X[:, 0] + 0.1 * X[:, 1] ** 2])
    rmse = np.sqrt([np.nanmean((each(tests) - truth) ** 2, axis=0) for each in blend.members]).T
    tested = blend.reweighted(tests, truth, "diagonal")
    np.testing.assert_allclose(tested.member_rmse, rmse)
    np.testing.assert_allclose(tested.weights, rmse**-2 / np.sum(rmse**-2, axis=1, keepdims=True))
    with pytest.raises(ValueError, match=r"Give \(6, 2\)"):
        blend.reweighted(tests, truth[:, 0])
    with pytest.raises(ValueError, match="0 usable runs"):
        blend.reweighted(tests, np.nan * truth)


def test_the_outer_loop_reweighs_in_every_fold():
    model = js.Ensemble([PLANE, js.ResponseSurface(2)], "optimal")
    groups = np.arange(14) % 2
    errors = js.cross_validate(model, X, Y, groups=groups).errors
    refit = js.fit(model, X, Y, groups)
    np.testing.assert_allclose(errors[::2], Y[::2] - refit(X[::2]))


def test_bad_members():
    with pytest.raises(ValueError, match="list of models"):
        js.Ensemble([])
    with pytest.raises(ValueError, match="not str"):
        js.Ensemble(["kriging"])
