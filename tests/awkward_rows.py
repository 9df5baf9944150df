"""Awkward data for every model of the contract suite, in shapes that share its programs."""

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js

RANDOM = np.random.default_rng(3)
X, POINTS = RANDOM.random((18, 2)), RANDOM.random((5, 2))
SMOOTH = 2 + np.sin(3 * X[:, 0]) + X[:, 1]
Y = SMOOTH + 0.05 * RANDOM.normal(size=18)

TOLD_TO_INTERPOLATE = {"rbf_interpolating", "newrbe"}
# Their settings hold them to a formula, to given slopes or to a few terms, or add a margin.
RIGID = {"parametric", "fsd_law", "kriging_gradients", "subspace", "calibrated", "inducing"}
# These need not pass through the runs.
SMOOTHING = {"kriging_fixed", "kriging_noise", "inducing", "optimal"}
# These test themselves on held-out runs, so they need more than a fit does.
SELF_TESTING = {"calibrated", "intervals"}
# A formula and given gradients tell one column from another.
READ_EVERY_COLUMN = {"parametric", "fsd_law", "kriging_gradients", "newrbe"}


def fit(case, x, y):
    rows = np.arange(18) % len(y)
    return js.fit(case.model, x[rows], y[rows], np.arange(18) < len(y))


def nearly_equal_points(name, case):
    x, y = np.c_[[0, 0.5, 0.5 + 1e-12, 1], [0.5] * 4], np.array([1.0, 2, 2, 1])
    if name in SELF_TESTING:
        with pytest.raises(js.FitError, match="2 usable runs and needs at least"):
            fit(case, x, y)
    else:
        rows, slack = [0, 1, 2, 3, 3], 0.6 if name in SMOOTHING else 1e-6
        np.testing.assert_allclose(fit(case, x, y)(x[rows]), y[rows], atol=slack)


def repeated_inputs_with_different_outputs(name, case):
    repeats = np.r_[X[:9], X[:9]], np.r_[SMOOTH[:9] + 0.02, SMOOTH[:9] - 0.02]
    close = np.r_[X[:17], X[:1] + 1e-9], np.r_[SMOOTH[:17], SMOOTH[0] + 1e-3]
    for x, y in (repeats, close):
        if name in TOLD_TO_INTERPOLATE:
            with pytest.raises(js.FitError, match=r"row \d+ .* neighbour is row \d+"):
                fit(case, x, y)
        else:
            slack = 0.6 if name in RIGID else 0.1
            np.testing.assert_allclose(fit(case, x, y)(X[:5]), SMOOTH[:5], atol=slack)


def a_constant_output(name, case):
    if name == "calibrated":
        with pytest.raises(js.FitError, match="every run has the same output"):
            fit(case, X, np.full(18, 2.1))
    else:
        np.testing.assert_allclose(fit(case, X, np.full(18, 2.1))(POINTS), 2.1, rtol=1e-12)


def a_redundant_column_counts_no_more_than_a_constant_one(name, case):
    def predictions(slope):
        x, points = (np.c_[u, 0.9 + slope * u] for u in (X[:, 0], POINTS[:, 0]))
        return fit(case, x, Y - X[:, 1])(points)

    if name not in READ_EVERY_COLUMN:
        case.assert_close(predictions(-0.5), predictions(0.0), 1e-7)


def too_few_runs_give_both_counts(name, case):
    with pytest.raises(js.FitError, match=r"has 1 usable runs and needs at least [2-8]\."):
        fit(case, X[:1], Y[:1])


def a_failed_run_is_absent_for_its_own_output(name, case):
    failed = np.r_[np.nan, case.y[1:]]
    both = js.fit(case.model, case.x, np.c_[failed, case.y], case.weights)
    assert both.diagnostics.failed_runs.tolist() == [1, 0]
    for output, y in enumerate([failed, case.y]):
        own = jax.tree.map(lambda leaf, q=output: np.asarray(leaf)[q], both)
        case.assert_close(own(POINTS), js.fit(case.model, case.x, y, case.weights)(POINTS))


def any_kind_of_array(name, case):
    x, y = np.float32(X), np.float32(Y)
    expected = js.fit(case.model, np.float64(x), np.float64(y))(POINTS)
    for convert in (np.asarray, np.ndarray.tolist, pd.DataFrame):
        found = js.fit(case.model, convert(x), pd.Series(y))(convert(POINTS))
        np.testing.assert_array_equal(found, expected)


def mistakes_are_named(name, case):
    with pytest.raises(ValueError, match="x has nan in row 3, column 1"):
        js.fit(case.model, np.where(X[3, 1] == X, np.nan, X), Y)
    with pytest.raises(ValueError, match="y has inf in row 2"):
        js.fit(case.model, X, np.where(Y[2] == Y, np.inf, Y))
    with pytest.raises(ValueError, match=r"3 columns.* 2 inputs"):
        case.surrogate(np.ones((5, 3)))
    with jax.enable_x64(False), pytest.raises(ValueError, match="enable_x64"):
        js.fit(case.model, X, Y)


ROWS = (
    nearly_equal_points,
    repeated_inputs_with_different_outputs,
    a_constant_output,
    a_redundant_column_counts_no_more_than_a_constant_one,
    too_few_runs_give_both_counts,
    a_failed_run_is_absent_for_its_own_output,
    any_kind_of_array,
    mistakes_are_named,
)
