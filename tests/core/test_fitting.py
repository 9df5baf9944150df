import subprocess
import sys

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js

PLANE = js.ResponseSurface(1)
X = np.array([[0.0, 0], [1, 0], [0, 1], [1, 1], [2, 1]])
Y = 1 + X @ [2, 3]


@pytest.mark.parametrize(
    "convert",
    [np.ndarray.tolist, lambda a: a.astype(int), np.float32, jax.numpy.asarray, pd.DataFrame],
)
def test_any_kind_of_array(convert):
    surrogate = js.fit(PLANE, convert(X), convert(Y))
    np.testing.assert_array_equal(surrogate(convert(X)).ravel(), js.fit(PLANE, X, Y)(X))


def test_the_shape_rule():
    one, two = js.fit(PLANE, X, Y), js.fit(PLANE, X, np.c_[Y, -Y])
    assert (one(X).shape, one(X[0]).shape, one(X[:0]).shape) == ((5,), (), (0,))
    assert (two(X).shape, two(X[0]).shape) == ((5, 2), (2,))
    assert js.fit(PLANE, X, Y[:, None])(X).shape == (5, 1)
    line = js.fit(PLANE, [0, 1, 2], [0, 2, 4])
    np.testing.assert_allclose(line([3, 4]), [6, 8])
    assert line(3).shape == line([3]).shape == ()


def test_a_failed_run_is_absent_for_its_own_output_only():
    y = np.c_[Y, Y + np.array([0, 0, 0, 0, 1])]
    y[0, 0] = np.nan
    surrogate = js.fit(PLANE, X, y)
    np.testing.assert_allclose(surrogate(X), np.c_[Y, js.fit(PLANE, X, y[:, 1])(X)])
    assert surrogate.diagnostics.failed_runs.tolist() == [1, 0]
    assert surrogate.diagnostics.runs.tolist() == [4, 5]


def test_a_masked_array_masks():
    y = np.ma.array(np.r_[999, Y[1:]], mask=[1, 0, 0, 0, 0])
    np.testing.assert_allclose(js.fit(PLANE, X, y)(X), Y)


def spoiled(array, index, value):
    array = array.copy()
    array[index] = value
    return array


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((PLANE, spoiled(X, (3, 1), np.nan), Y), "x has nan in row 3, column 1"),
        ((PLANE, X, spoiled(Y, 2, np.inf)), "y has inf in row 2"),
        ((PLANE, X, Y[1:]), "x has 5 rows and y has 4"),
        ((PLANE, X, Y, [1, 1, -1, 1, 1]), "weights has -1.0 in row 2"),
        ((PLANE, X, Y, np.zeros(5)), "Every weight is zero"),
        ((PLANE, X, Y, [1, 1]), "each of 5 rows"),
        ((PLANE, [["a"]] * 5, Y), "array of numbers"),
        ((PLANE, X, 1j * Y), "complex"),
        ((PLANE, X[:0], Y[:0]), "shape"),
        ((PLANE, X, np.nan * Y), "0 usable runs"),
        ((js.Ensemble([PLANE]), X, np.nan * Y), "0 usable runs"),
        ((PLANE, X, np.c_[Y, np.nan * Y]), "for output 1"),
        ((PLANE, np.zeros((2, 1001)), [0, 1]), "1,000 inputs"),
        ((js.Kriging(), np.zeros(10**6), np.zeros(10**6)), "at most 10,000 runs.*js.Inducing"),
        ((js.ResponseSurface(12), np.zeros((9, 50)), np.zeros(9)), "too many terms.*js.SparsePCE"),
        ((js.Kriging, X, Y), "not the class Kriging"),
        ((js.ResponseSurface(2), X[:4], Y[:4]), "4 usable runs and needs at least 6"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        js.fit(*arguments)


def test_bad_points():
    surrogate = js.fit(PLANE, X, Y)
    with pytest.raises(ValueError, match=r"3 columns.*2 inputs"):
        surrogate(np.ones((4, 3)))
    with pytest.raises(ValueError, match="nan in row 3, column 1"):
        surrogate(spoiled(X, (3, 1), np.nan))


def test_under_vmap_a_failure_spoils_only_its_own_fit():
    weights = np.array([np.ones(5), [1, 1, 0, 0, 0], [1, 1, 1, 1, -1]])
    fits = jax.vmap(lambda each: js.fit(PLANE, X, Y, each))(weights)
    expected = [js.Failure.NONE, js.Failure.TOO_FEW_RUNS, js.Failure.INVALID_DATA]
    assert fits.diagnostics.failure.tolist() == expected
    np.testing.assert_allclose(fits(X[4]), [Y[4], np.nan, np.nan])
    assert js.certify(fits, X, np.c_[Y, Y, Y] - 1, js.FSD()).holds.tolist() == [True, False, False]


def test_loading_needs_64_bits_too():
    with jax.enable_x64(False), pytest.raises(ValueError, match="enable_x64"):
        js.load("any.jsurr")


def test_import_leaves_precision_alone_and_fit_gives_the_remedy():
    program = "import jsurr as js; js.fit(js.Kriging(), [0, 1, 2], [0, 1, 4])"
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "Call js.enable_x64()" in result.stderr.splitlines()[-1]
