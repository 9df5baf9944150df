import pickle

import jax
import numpy as np
import pytest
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
