"""One-at-a-time sweeps."""

import itertools

import numpy as np
import pandas as pd
import pytest

import jsurr as js

PLANE, NAMES = js.ResponseSurface(1), [*"abc"]
SWEEP = np.vstack([np.outer(np.linspace(-3, 3, 13), axis) for axis in np.eye(3)])
NEW = np.random.default_rng(0).normal(size=(400, 3)).clip(-2.5, 2.5)


def response(x):
    return x @ [10, 2, 3] + 8 * x[:, 0] * x[:, 1]


def predicted(x, points):
    project = js.Project.fit(pd.DataFrame(x, columns=NAMES).assign(y=response(x)), model="linear")
    return project, project.predict(pd.DataFrame(points, columns=NAMES))


@pytest.mark.parametrize("extra", [0, 3])
def test_points_off_the_axes_get_no_interval_and_those_on_them_do(extra):
    x, points = np.vstack([SWEEP, NEW[:extra]]), np.vstack([[0, 1.3, 0], NEW[100:110]])
    project, rows = predicted(x, points)
    assert rows.y_low.notna().tolist() == (~rows.extrapolates).tolist() == [True] + [False] * 10
    assert "one input moves at a time" in " ".join(str(project).split())
    _, high = js.fit(js.WithIntervals(PLANE), x, response(x)).interval(points)
    assert np.isfinite(high).tolist() == [True] + [False] * 10


def test_there_is_no_bound():
    inputs = js.Inputs(dict.fromkeys(NAMES, js.Normal(0, 1)))
    risk = js.estimate_risk(PLANE, SWEEP, response(SWEEP), inputs, js.AVaR(0.9))
    assert (risk.upper, "one input at a time" in risk.reason) == (np.inf, True)


def test_enough_runs_off_the_axes_test_the_model_alone():
    x, shares = np.vstack([SWEEP, np.zeros((25, 3))]), []
    for seed in range(10):
        x[-25:] = np.random.default_rng(seed).normal(size=(25, 3))
        low, high = js.fit(js.WithIntervals(PLANE), x, response(x)).interval(NEW)
        shares.append(np.mean((low <= response(NEW)) & (response(NEW) <= high)))
    assert 0.88 < np.mean(shares) < 0.99


def test_a_full_grid_is_no_such_sweep():
    grid = np.array(list(itertools.product([-3, 0, 3], repeat=3)), float)
    assert np.isfinite(js.fit(js.WithIntervals(PLANE), grid, response(grid)).interval(NEW)).all()
