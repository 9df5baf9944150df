"""The awkward data of the contract suite, through every other way of reaching a model."""

import io
import json

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.io import loadmat

import jsurr as js
from jsurr.sklearn import SurrogateRegressor
from jsurr.workflow.outputs import MODELS

RANDOM = np.random.default_rng(3)
X, POINTS = RANDOM.random((20, 3)), RANDOM.uniform(0.2, 0.8, (5, 3))
SMOOTH = np.sin(2 * X[:, 0]) + X[:, 1]
Y = SMOOTH + 0.05 * RANDOM.normal(size=20)


def table(x, y=None):
    frame = pd.DataFrame(x, columns=[*"abcd"][: x.shape[1]])
    return frame if y is None else frame.assign(y=y)


@jax.jit
def fit_and_predict(model, x, y, points):
    return js.fit(model, x, y)(points)


@pytest.fixture
def routes(jsurr, tmp_path):
    def command(name, x, y, points):
        runs, saved, new = (tmp_path / each for each in ("runs.csv", "M.jsurr", "new.csv"))
        table(x, y).to_csv(runs, index=False)
        table(points).to_csv(new, index=False)
        for words in (["fit", runs, "--model", name, "--save", saved], ["predict", saved, new]):
            if (result := jsurr(*words)).exit_code:
                raise ValueError(result.stderr)
        return pd.read_csv(io.StringIO(result.stdout)).y

    def code(name, x, y, points):
        exec(js.export(js.fit(MODELS[name](None), x, y)), module := {})
        return module["predict"](points).ravel()

    return {
        "jit": lambda name, *data: fit_and_predict(MODELS[name](None), *data),
        "sklearn": lambda name, x, y, p: (
            SurrogateRegressor(MODELS[name](None)).fit(x, y).predict(p)
        ),
        "project": lambda name, x, y, p: (
            js.Project.fit(table(x, y), model=name).predict(table(p)).y
        ),
        "command": command,
        "code": code,
    }


def with_last_column(function):
    x, points = (np.c_[each[:, :2], function(each)] for each in (X, POINTS))
    return x, Y, points


UNITS = np.array([1e11, 1e-3, 1.0])
DATA = {
    "units": (X * UNITS, 1e-9 * Y, POINTS * UNITS),
    "offset": (X + 1e3, Y + 1e9, POINTS + 1e3),
    "nearly equal": (np.r_[X[:19], X[:1] + 1e-12], np.r_[SMOOTH[:19], SMOOTH[0]], POINTS),
    "nearly repeated": (np.r_[X[:19], X[:1] + 1e-9], np.r_[SMOOTH[:19], SMOOTH[0] + 1e-3], POINTS),
    "repeated": (np.r_[X[:14], X[:6]], np.r_[Y[:14], Y[:6] + 0.04], POINTS),
    "constant output": (X, np.full(20, 0.1), POINTS),
    "constant column": with_last_column(lambda x: 0 * x[:, 0] + 7),
    "redundant column": with_last_column(lambda x: x[:, 0] + 2 * x[:, 1]),
    "failed run": (X, np.r_[np.nan, Y[1:]], POINTS),
    "integers": (np.int32(1000 * X), np.int32(1000 * Y), np.int32(1000 * POINTS)),
}


@pytest.mark.parametrize("case", DATA)
@pytest.mark.parametrize("name", ["quadratic", "kriging"])
def test_every_route_gives_what_fit_gives(routes, name, case):
    x, y, points = DATA[case]
    expected = js.fit(MODELS[name](None), x, y)(points)
    slack = 1e-4 * np.nanstd(y) + 1e-14 * np.nanmax(np.abs(y))
    for route, predict in routes.items():
        if (route, case) == ("sklearn", "failed run"):
            with pytest.raises(ValueError, match="y contains NaN"):  # as scikit-learn demands
                predict(name, x, y, points)
        else:
            np.testing.assert_allclose(
                predict(name, x, y, points), expected, 0, slack, err_msg=route
            )


@pytest.mark.parametrize("route", ["sklearn", "project", "command"])
@pytest.mark.parametrize(
    ("data", "message"),
    [
        ((X[:4, :2], Y[:4], X[:, :2]), "4 usable runs and needs at least 6"),
        ((np.where(X[3, 1] == X, np.nan, X), Y, X), r'X contains NaN|row [35], column "b"'),
        ((X, np.where(Y[3] == Y, np.inf, Y), X), r'y contains infinity|row [35], column "y"'),
        ((X, Y, X[:, :2]), r'2 features.* 3 features|no column "c"'),
    ],
)
def test_every_route_names_a_mistake(routes, route, data, message):
    with pytest.raises(ValueError, match=message):
        routes[route]("quadratic", *data)


@pytest.mark.parametrize(
    ("x", "message"),
    [(X[:6, :2], "held-out runs failed.* 5 usable runs"), (0 * X[:6], "no input varies")],
)
def test_a_project_states_no_error_that_it_could_not_test(x, message):
    with pytest.raises(ValueError, match=message):
        js.Project.fit(table(x, Y[:6]), model="quadratic")


def test_under_jit_a_mistake_in_the_values_gives_nan(routes):
    for x, y in ((np.where(X[3, 1] == X, np.nan, X), Y), (X, np.where(Y[3] == Y, np.inf, Y))):
        assert np.isnan(routes["jit"]("quadratic", x, y, POINTS)).all()


def test_columns_in_another_order_than_the_inputs_are_refused():
    inputs, frame = js.Inputs(dict.fromkeys("abc", js.Uniform(0, 1))), table(X)[[*"bac"]]
    for call in (
        lambda: js.fit(js.LogOutput(js.PCE(inputs)), frame, Y),
        lambda: js.cross_validate(js.Auto(inputs), frame, Y),
        lambda: js.estimate_risk(js.Kriging(), frame, Y, inputs, js.Mean()),
        lambda: js.suggest(js.Kriging(), frame, Y, inputs, 1),
    ):
        with pytest.raises(ValueError, match="order b, a, c, and the inputs in the order a, b, c"):
            call()


def test_outputs_keep_their_own_scales_and_failures():
    runs = table(X).assign(s=Y, large=100 * Y, flat=5.0, gappy=np.r_[np.nan, Y[1:]])
    project = js.Project.fit(runs, outputs=["s", "large", "flat", "gappy"], model="kriging")
    found = project.predict(table(POINTS))
    np.testing.assert_allclose(found.large_high - found.large, 100 * (found.s_high - found.s), 1e-3)
    assert [each["failed_runs"] for each in project.as_dict().values()] == [0, 0, 0, 1]
    assert "does not vary" in project.sensitivity()["flat"].reason


def test_closed_forms_through_a_project():
    runs = table(X, X @ [1, 2, 0])
    runs.iloc[:2] = [[0, 0, 0, 0], [1, 1, 1, 3]]
    shares = js.Project.fit(runs, model="quadratic").sensitivity()["y"]
    np.testing.assert_allclose([shares.first, shares.total], [[0.2, 0.8, 0]] * 2, atol=0.01)
    project = js.Project.fit(table(X, np.tile(np.arange(1, 11), 2)), model="quadratic")
    assert project.risk("avar:0.9")["y"][0].estimate == 10


def test_the_published_truss_has_a_lower_tail(jsurr, data, tmp_path):
    runs = loadmat(data / "truss" / "Truss_Experimental_Design.mat")
    np.savetxt(path := tmp_path / "runs.txt", np.c_[runs["X"], runs["Y"]])
    options = ["--model", "linear", "--measure", "avar:0.9", "--lower", "Y", "--json"]
    [risk] = json.loads(jsurr("fit", path, *options).stdout)["y"]["risk"]
    assert risk["estimate"] == pytest.approx(np.sort(runs["Y"].ravel())[:20].mean())
    assert risk["upper"] < -js.problems.truss.reference.avar[0.9]
