import pickle

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js
from jsurr.testing import count_compilations

NAMES, PLANE = ["load", "t", "E"], js.ResponseSurface(1)
INPUTS = js.Inputs({name: js.Uniform(0, 1) for name in NAMES})
RUNS = pd.DataFrame(np.random.default_rng(0).random((20, 3)), columns=NAMES)
Y = (RUNS["load"] + 10 * RUNS["t"] + 100 * RUNS["E"]).to_numpy()
SHUFFLED = RUNS[["E", "load", "t"]]


@pytest.mark.parametrize(
    ("model", "x"), [(PLANE, RUNS), (js.PCE(INPUTS, 1), RUNS.to_numpy())], ids=["frame", "inputs"]
)
def test_points_are_matched_by_name(model, x, tmp_path):
    fitted = js.fit(model, x, Y)
    js.save(tmp_path / "m.jsurr", fitted)
    copies = [js.load(tmp_path / "m.jsurr"), pickle.loads(pickle.dumps(fitted))]
    for surrogate in (fitted, jax.device_get(fitted), *copies):
        assert surrogate.input_names == tuple(NAMES)
        np.testing.assert_allclose(surrogate(SHUFFLED.assign(note="text")), Y)
        np.testing.assert_allclose(surrogate(SHUFFLED.to_dict("list")), Y)
        np.testing.assert_allclose(surrogate(SHUFFLED.iloc[3]), Y[3])
    slopes = jax.grad(fitted)(SHUFFLED.iloc[0].to_dict())
    assert slopes == pytest.approx({"load": 1, "t": 10, "E": 100})


def test_variances_paths_and_intervals_match_by_name():
    y = np.sin(Y / 20)
    process, tested = js.fit(js.Kriging(), RUNS, y), js.fit(js.WithIntervals(PLANE), RUNS, y)
    for call in (process.variance, lambda x: process.sample(x, 2, key=jax.random.key(0))):
        np.testing.assert_array_equal(call(SHUFFLED / 2), call(RUNS.to_numpy() / 2))
    np.testing.assert_array_equal(tested.base(SHUFFLED), tested(RUNS.to_numpy()))
    np.testing.assert_array_equal(tested.interval(SHUFFLED), tested.interval(RUNS.to_numpy()))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (["load", "t", "stress"], 'no columns named "E"'),
        (["e", "T", "LOAD"], 'no columns named "load"'),
        (["load", "t", "t"], '2 columns named "t"'),
    ],
)
def test_names_that_match_in_part_are_refused(columns, message):
    with pytest.raises(js.JsurrError, match=message):
        js.fit(PLANE, RUNS, Y)(RUNS.set_axis(columns, axis=1))


def test_points_without_those_names_go_by_position():
    np.testing.assert_allclose(js.fit(PLANE, RUNS, Y)(pd.DataFrame(RUNS.to_numpy())), Y)
    line = js.fit(PLANE, pd.DataFrame([0.0, 1.0, 2.0]), [1, 3, 5])
    np.testing.assert_allclose(line(pd.Series([3.0, 4.0])), [7, 9])


def test_runs_and_inputs_in_two_orders_are_refused():
    with pytest.raises(js.JsurrError, match="in the order E, load, t"):
        js.fit(js.PCE(INPUTS, 1), SHUFFLED, Y)
    with pytest.raises(js.JsurrError, match="surrogate's inputs are in the order E, load, t"):
        js.suggest(js.fit(PLANE, SHUFFLED, Y), RUNS, Y, INPUTS, 2)


def test_new_names_compile_nothing():
    js.fit(PLANE, RUNS, Y)(RUNS)
    with count_compilations() as compilations:
        for runs in (RUNS.add_prefix("other "), RUNS.to_numpy()):
            np.testing.assert_allclose(js.fit(PLANE, runs, Y)(runs), Y)
    assert not compilations


def test_calls_that_take_a_surrogate_and_runs_match_by_name():
    y = np.sin(Y / 20)
    blend = js.fit(js.Ensemble([PLANE, js.ResponseSurface(0)], "equal"), RUNS, y)
    calls = [
        lambda x: js.certify(blend, x, y, js.FSD()).margin,
        lambda x: blend.reweighted(x, y)(x),
        lambda x: js.plot_tails(blend, x, y).axes[1].lines[1].get_ydata(),
        lambda x: js.active_subspace(x, blend).project(x),
        INPUTS.to_unit,
    ]
    for call in calls:
        np.testing.assert_array_equal(call(SHUFFLED), call(RUNS.to_numpy()))
    with pytest.raises(js.JsurrError, match="Use one order"):
        js.sobol(js.fit(PLANE, SHUFFLED, Y), INPUTS)


def test_a_category_is_found_by_name():
    runs = pd.DataFrame({"kind": [0, 1, 0, 1], "size": [0, 0, 1, 1]})
    fitted = js.fit(js.WithCategories(PLANE, {0: 2}), runs, [0, 5, 1, 6])
    assert float(fitted({"size": 0.5, "kind": 1})) == pytest.approx(5.5)
    np.testing.assert_allclose(fitted(runs[["size", "kind"]]), [0, 5, 1, 6], atol=1e-9)
