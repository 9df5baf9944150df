import itertools

import jax
import numpy as np
import pytest

import jsurr as js
from jsurr.data.folds import Folds
from jsurr.runtime.mapping import reporting

RANDOM = np.random.default_rng(0)
X = RANDOM.random((23, 2))
Y = np.exp(X.sum(axis=1)) + 0.1 * RANDOM.normal(size=23)
PLANE, QUADRATIC = js.ResponseSurface(1), js.ResponseSurface(2)


def refit_errors(model, x, y, labels, weights=None):
    errors, weights = np.empty(len(y)), np.ones(len(y)) if weights is None else weights
    for label in np.unique(labels):
        out = labels == label
        errors[out] = y[out] - js.fit(model, x[~out], y[~out], weights[~out])(x[out])
    return errors


def test_weighted_closed_form_equals_numpys_refits():
    x, weights = np.linspace(0, 1, 8), np.arange(1, 9) ** 2
    y = np.exp(2 * x)

    def error(i):
        xs, ys, ws = (np.delete(each, i) for each in (x, y, weights))
        return y[i] - np.polyval(np.polyfit(xs, ys, 2, w=np.sqrt(ws)), x[i])

    errors = np.array([error(i) for i in range(8)])
    result = js.cross_validate(QUADRATIC, x, y, weights)
    np.testing.assert_allclose(result.errors, errors, atol=1e-10)
    assert result.rmse == pytest.approx(np.sqrt(np.average(errors**2, weights=weights)))


def test_closed_form_where_one_run_alone_fixes_a_term():
    corners = np.array(list(itertools.product([0.0, 1.0], repeat=3)))
    x = np.vstack([corners, corners, [[0.4, 0.5, 0.7]]])
    y = np.random.default_rng(1).normal(size=len(x))
    expected = refit_errors(QUADRATIC, x, y, np.arange(len(x)))
    np.testing.assert_allclose(js.cross_validate(QUADRATIC, x, y).errors, expected, atol=1e-8)


def test_one_spare_run_is_exact_and_flagged():
    cubic, x, y = js.ResponseSurface(3), X[:11], Y[:11]
    result = js.cross_validate(cubic, x, y)
    np.testing.assert_allclose(result.errors, refit_errors(cubic, x, y, np.arange(11)), rtol=1e-8)
    assert result.diagnostics.saturated
    assert not js.cross_validate(cubic, X, Y).diagnostics.saturated
    with pytest.raises(ValueError, match="9 usable runs and needs at least 10"):
        js.cross_validate(cubic, X[:10], Y[:10])


def test_k_folds_equal_refits_and_are_balanced():
    labels = np.asarray(Folds.of(23, 5).fold_of_row(np.ones(23, bool)))
    assert sorted(np.bincount(labels)) == [4, 4, 5, 5, 5]
    found = js.cross_validate(PLANE, X, Y, folds=5).errors
    np.testing.assert_allclose(found, refit_errors(PLANE, X, Y, labels), atol=1e-10)


@pytest.mark.parametrize("folds", [None, 5])
def test_failed_runs_are_as_if_deleted(folds):
    y = np.c_[Y, np.r_[Y[:3], np.nan, Y[4:]]]
    result = js.cross_validate(PLANE, X, y, folds=folds)
    deleted = js.cross_validate(PLANE, np.delete(X, 3, 0), np.delete(Y, 3), folds=folds)
    np.testing.assert_allclose(result.errors[:, 1], np.insert(deleted.errors, 3, np.nan))
    assert result.rmse[1] == pytest.approx(deleted.rmse)


def test_groups_are_held_out_whole():
    groups = np.array(list("abcd"))[np.arange(23) % 4]
    found = js.cross_validate(PLANE, X, Y, groups=groups).errors
    np.testing.assert_allclose(found, refit_errors(PLANE, X, Y, groups), atol=1e-10)
    with pytest.raises(ValueError, match="5 folds need at least 5 groups, not 4"):
        js.cross_validate(PLANE, X, Y, groups=groups, folds=5)


def test_threads_give_the_errors_of_one_program_and_report_progress():
    x = np.random.default_rng(2).random((37, 2))
    model, y, shares = js.RBF("cubic", smoothing=0), np.exp(x.sum(axis=1)), []
    with reporting(shares.append):
        errors = js.cross_validate(model, x, y).errors
    np.testing.assert_allclose(errors, jax.jit(js.cross_validate)(model, x, y).errors, atol=1e-9)
    assert shares == [count / 37 for count in range(38)]
