import json

import numpy as np
import pytest
from typer.testing import CliRunner

import jsurr as js
from jsurr.cli.main import app

pytestmark = pytest.mark.xdist_group("decisions")
INPUTS = js.Inputs({"=size": js.Design(0, 4), "load": js.Normal(0, 1)})
X = np.random.default_rng(0).uniform([0, -3.5], [4, 3.5], (60, 2))
Y = np.c_[X[:, 0], X[:, 1] - X[:, 0]]


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr("jax.config.update", lambda *setting: None)

    def run(command, *options, inputs=INPUTS):
        runs = js.NamedRuns(INPUTS.names, ("mass", "stress"), ("upper", "upper"), X, Y, inputs)
        js.save(tmp_path / "m.jsurr", js.Project.fit(runs, js.ResponseSurface(1)))
        return CliRunner().invoke(app, [command, str(tmp_path / "m.jsurr"), *options])

    return run


def test_optimize_and_then_risk_at_that_design(run):
    goal = ["--minimize", "mass", "--subject-to"]
    best = json.loads(run("optimize", *goal, "stress:avar:0.9<=0", "--json").stdout)
    assert best["design"] == {"=size": pytest.approx(1.755, abs=0.02)}
    [risk] = json.loads(run("risk", "--at", f"=size={best['design']['=size']}", "--json").stdout)[
        "stress"
    ]
    assert risk["upper"] == pytest.approx(best["limits"][0]["upper"])
    assert "--at" in run("risk").stderr
    infeasible = run("optimize", *goal, "stress:avar:0.9<=-3")
    assert (infeasible.exit_code, infeasible.stdout[:12]) == (3, "NOT FEASIBLE")


def test_suggest_writes_csv_whose_names_stay_text(run):
    result = run("suggest", "-n", "3", "--output", "stress", inputs=None)
    header, *rows = result.stdout.splitlines()
    points = np.loadtxt(rows, delimiter=",")
    assert (header, points.shape) == ("'=size,load", (3, 2))
    assert np.all((X.min(axis=0) <= points) & (points <= X.max(axis=0)))
    assert "The outputs are mass, stress" in run("suggest").stderr
