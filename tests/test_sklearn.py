import pickle

import equinox as eqx
import jax
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import jsurr as js
from jsurr.sklearn import SurrogateRegressor

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 2))
Y = X[:, 0] * X[:, 1] + 0.1 * RANDOM.normal(size=60)


def test_check_estimator():
    # bench/estimator.py checks the default, Auto, which compiles for minutes over all the shapes.
    regressor = SurrogateRegressor(js.Kriging(length_scale=3.0, nugget=1e-2))
    results = check_estimator(regressor, on_skip=None)
    assert sum(each["status"] == "passed" for each in results) > 50


def test_a_search_sets_the_models_arguments_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), SurrogateRegressor(js.ResponseSurface(1)))
    search = GridSearchCV(pipeline, {"surrogateregressor__model__degree": [1, 2, 6]}, cv=3).fit(
        X, Y
    )
    expected = make_pipeline(PolynomialFeatures(2), LinearRegression()).fit(X, Y).predict(X)
    np.testing.assert_allclose(search.predict(X), expected, atol=1e-12)
    with pytest.raises(ValueError, match='no argument "order"'):
        SurrogateRegressor(js.ResponseSurface(1)).set_params(model__order=2)


def test_it_keeps_64_bits_where_jax_has_32():
    with jax.enable_x64(False):
        fitted = SurrogateRegressor(js.ResponseSurface(2)).fit(X, Y + 1e6)
        found = pickle.loads(pickle.dumps(fitted)).predict(X)
    np.testing.assert_allclose(found - 1e6, js.fit(js.ResponseSurface(2), X, Y)(X), atol=1e-8)


INPUTS = js.Inputs({"a": js.Normal(0, 1), "b": js.Normal(0, 1)})
LINE = js.ResponseSurface(1)


def product(parameters, point):
    return parameters["c"] * point[0] * point[1]


def doubled_losses(z):
    return 2 * jax.numpy.maximum(z, 0)


# Each builds a model from one setting, which has a key and two values.
SETTINGS = [
    (lambda v: js.Conservative(js.PCE(INPUTS, v), js.AVaR(0.9)), "model__degree", 1, 2),
    (lambda v: js.Conservative(LINE, js.AVaR(v, tail="lower")), "criterion__level", 0.5, 0.9),
    (lambda v: js.Conservative(LINE, v), "criterion", js.FSD(), js.Quadrangle(doubled_losses)),
    (lambda v: js.Conservative(LINE, js.ICX(), js.Lagrangian(rounds=v)), "solver__rounds", 2, 3),
    (lambda v: js.WithCategories(js.SparsePCE(max_terms=v), {1: 3}), "model__max_terms", 5, 9),
    (lambda v: js.WithCategories(LINE, v), "levels", {0: 2}, {1: 3}),
    (lambda v: js.Parametric(product, {"c": 1.0}, penalty=v), "penalty", 0.0, 0.1),
    (lambda v: js.Kriging(trend=v, noise_std=0.1, gradients=X), "trend", 0, 1),
    (lambda v: js.Kriging(noise_std=v), "noise_std", 0.1, 0.2),
    (lambda v: js.Ensemble([js.Auto(), js.RBF(v)]), "members__1__kernel", "gaussian", "cubic"),
    (lambda v: js.InSubspace(js.NewRBE(v), gradients=X), "model__spread", 1.0, 2.0),
    (lambda v: js.Inducing(js.WarpedKriging(), v), "points", 10, 20),
    (lambda v: js.WithIntervals(js.LogOutput(LINE), folds=v), "folds", 3, 4),
    (lambda v: js.Calibrated(LINE, js.AVaR(0.9), v, inputs=INPUTS), "confidence", 0.9, 0.95),
]


@pytest.mark.parametrize(("build", "key", "old", "new"), SETTINGS, ids=[s[1] for s in SETTINGS])
def test_every_model_gets_and_sets_its_arguments(build, key, old, new):
    regressor = clone(SurrogateRegressor(build(old)))
    assert regressor.get_params()[f"model__{key}"] == old
    regressor.set_params(**{f"model__{key}": new})
    assert regressor.get_params()[f"model__{key}"] == new
    assert eqx.tree_equal(regressor.model, build(new))
    assert eqx.tree_equal(
        SurrogateRegressor().set_params(**regressor.get_params()).model, build(new)
    )


def test_changes_that_are_valid_only_together():
    regressor = SurrogateRegressor(js.RBF("gaussian", None))
    regressor.set_params(model__kernel="cubic", model__trend=1)
    assert regressor.model == js.RBF("cubic", 1)


def test_a_search_through_a_wrapper():
    regressor = SurrogateRegressor(js.Conservative(LINE, js.Mean()))
    search = GridSearchCV(regressor, {"model__model__degree": [1, 2]}, cv=2, error_score="raise")
    assert search.fit(X, Y).best_params_ == {"model__model__degree": 2}
