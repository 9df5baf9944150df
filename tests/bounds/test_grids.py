"""Designs on which a run is too easy to predict from the others: grids, and families of runs."""

import itertools
import json

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js

RANDOM = np.random.default_rng(0)
SQUARE = js.Inputs(dict.fromkeys("ab", js.Uniform(0, 1)))
PLANE = js.ResponseSurface(1)
NEW = RANDOM.random((500, 2))
HULLS, SPEEDS = RANDOM.random((10, 2)), np.linspace(0, 1, 5)
SWEEPS = np.array([[*hull, speed] for hull in HULLS for speed in SPEEDS])


def grid(*counts):
    return np.array([*itertools.product(*(np.linspace(0, 1, count) for count in counts))])


def kinked(x):
    return 5 * np.minimum(x[:, 0], 0.4) + x[:, 1]


def drag(x):
    return np.sin(5 * x[:, 0]) * np.cos(4 * x[:, 1]) + x[:, 2]


def table(x, y):
    return pd.DataFrame(x, columns=[*"abc"][: x.shape[1]]).assign(y=y)


@pytest.fixture(scope="module")
def gridded():
    return js.Project.fit(table(grid(5, 10), kinked(grid(5, 10))), model="kriging")


def test_intervals_widen_between_the_levels_and_only_there(gridded):
    found, y = gridded.predict(table(NEW, 0)), kinked(NEW)
    error, stated = np.sqrt(np.mean((found.y - y) ** 2)), gridded.as_dict()["y"]["model"]
    assert stated["rmse"] < error / 100
    assert stated["rmse_between_levels"] == pytest.approx(error, rel=0.5)
    assert "only at the values of a, b that were run" in " ".join(str(gridded).split())
    assert np.mean((found.y_low < y) & (y < found.y_high)) > 0.9
    on_levels = gridded.predict(table(grid(5, 10), 0).round(7))
    assert (on_levels.y_high - on_levels.y_low).max() < error / 10


def test_the_bound_holds_on_a_grid():
    x, truth = grid(5, 10), js.AVaR(0.9)(kinked(RANDOM.random((10**6, 2))))
    lower = js.estimate_risk(js.Kriging(), x, -kinked(x), SQUARE, js.AVaR(0.9, tail="lower"))
    assert truth < -lower.upper < 1.15 * truth


def test_the_doubt_of_a_parabola_is_its_sag_and_two_levels_give_no_interval():
    x = grid(5, 2)
    y = np.c_[x[:, 0] ** 2, -3 * x[:, 0] ** 2]
    low, high = js.fit(js.WithIntervals(js.ResponseSurface(2)), x, y).interval(
        [[0.25, 0], [0.375, 1], [0.25, 0.5]], 0.5
    )
    sag = 0.125**2 * (1 + 4 / 3)
    np.testing.assert_allclose((high - low) / 2, [[0, 0], [sag, 3 * sag], [np.inf] * 2], atol=1e-12)
    found = js.Project.fit(table(x, y[:, 0]), model="quadratic").predict(table(NEW[:1], 0), 0.5)
    assert (found.y_high.isna()[0], found.why[0]) == (True, "between an input's only two values")


def test_kriging_stays_near_the_runs_between_the_levels():
    x, new = (np.pi * (2 * each - 1) for each in (grid(4, 4, 4), RANDOM.random((200, 3))))
    y = js.problems.ishigami(x)
    assert np.abs(js.fit(js.Kriging(), x, y)(new)).max() < 2 * np.abs(y).max()


def test_families_are_found_whatever_the_order_and_not_on_a_grid():
    order = RANDOM.permutation(50)
    assert len({*zip(js.families(SWEEPS[order]), order // 5, strict=True)}) == 10
    assert js.families(SWEEPS[order]).max() == 9
    for x in (grid(2, 5, 5), RANDOM.random((50, 3))):
        assert js.families(x).tolist() == list(range(50))


def test_families_are_held_out_whole_by_default_and_under_jit(jsurr, tmp_path):
    model, y = js.ResponseSurface(2), drag(SWEEPS)
    by_hull, by_run = (
        js.cross_validate(model, SWEEPS, y, groups=g) for g in (np.arange(50) // 5, None)
    )
    assert by_hull.rmse > 2 * by_run.rmse
    np.testing.assert_allclose(
        jax.jit(js.fit)(js.WithIntervals(model), SWEEPS, y).errors, by_hull.errors
    )

    table(SWEEPS, y).assign(hull=np.arange(50) // 5).to_csv(path := tmp_path / "r.csv", index=False)

    def fit(*options):
        result = jsurr("fit", path, "--output", "y", "--ignore", "hull", "--json", *options)
        return json.loads(result.stdout)["y"], result.stderr

    for options, expected in (
        ([], by_hull),
        (["--group", "hull"], by_hull),
        (["--group", "none"], by_run),
    ):
        found, _ = fit("--model", "quadratic", *options)
        assert found["model"]["rmse"] == pytest.approx(expected.rmse)
    assert "10 families, each a sweep of c" in fit("--model", "quadratic")[1]


def test_a_new_family_gets_an_interval_if_it_is_no_further_out_than_the_old_were():
    project = js.Project.fit(table(SWEEPS, drag(SWEEPS)), model="quadratic")
    new = np.array([[*HULLS.mean(axis=0), 0.5], [3, 3, 0.5]])
    assert project.predict(table(new, 0)).y_high.notna().tolist() == [True, False]


def test_a_known_family_gets_the_errors_of_single_runs():
    model, y = js.ResponseSurface(2), drag(SWEEPS)
    points = np.array([SWEEPS[1], [*HULLS.mean(axis=0), 0.5]])
    found = js.Project.fit(table(SWEEPS, y), model=model).predict(table(points, 0))
    single, whole = (
        js.cross_validate(model, SWEEPS, y, groups=g).errors for g in (None, js.families(SWEEPS))
    )
    fitted = js.fit(model, SWEEPS, y)
    own = fitted.variance(SWEEPS, noise=False)
    noise = fitted.variance(SWEEPS) - own
    scores = single * np.sqrt(noise - own) / noise  # each held-out error over its std
    margins = js.safety_margin(np.c_[scores, whole], 0.9, "both")
    expected = margins * np.array([np.sqrt(fitted.variance(points[0])), 1])
    np.testing.assert_allclose(found.y_high - found.y, expected)


@pytest.mark.parametrize(
    ("name", "count", "inputs"),
    [
        ("yacht_hydrodynamics.data", 22, 6),
        ("ENB2012_data.csv", 12, 8),
        ("airfoil_self_noise.dat", 106, 5),
    ],
)
def test_the_families_of_public_data(data, name, count, inputs):
    runs = js.read_runs(data / "uci" / name)
    assert (runs.family_count, len(runs.input_names)) == (count, inputs)


def test_a_grid_is_no_random_sample_but_a_draw_of_its_points_is():
    def reason(x, weights=None):
        return js.estimate_risk(PLANE, x, x @ [1, 2], None, js.Mean(), weights=weights).reason

    x = grid(5, 10)
    assert "not a random sample" in reason(x)
    assert reason(x, 1 + x[:, 0]) is None
    assert {reason(x[np.random.default_rng(seed).integers(50, size=50)]) for seed in range(50)} == {
        None
    }


def test_inputs_that_are_linked_in_the_runs_stay_linked():
    x = RANDOM.random((50, 2))
    project = js.Project.fit(table(np.c_[x, 2 * x[:, 0]], x[:, 0]), model="quadratic")
    np.testing.assert_allclose(project.sensitivity()["y"].effects, [0.5, 0, 0.5], atol=0.05)
