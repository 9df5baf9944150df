import json
import re

import numpy as np
import pandas as pd
import pytest

import jsurr as js

PROBLEM = """
outputs = ["mass", "stress"]
inputs."=size" = { distribution = "design", low = 0, high = 4 }
inputs.load = { distribution = "normal", mean = 0, std = 1 }
"""
X = np.random.default_rng(0).uniform([0, -3.5], [4, 3.5], (60, 2))
RUNS = pd.DataFrame(
    np.c_[X, X[:, 0], X[:, 1] - X[:, 0]], columns=["=size", "load", "mass", "stress"]
)


@pytest.fixture
def run(tmp_path, jsurr):
    (tmp_path / "problem.toml").write_text(PROBLEM)

    def run(command, *options, problem=tmp_path / "problem.toml"):
        project = js.Project.fit(RUNS, problem, outputs=["mass", "stress"], model="linear")
        js.save(tmp_path / "m.jsurr", project)
        return jsurr(command, tmp_path / "m.jsurr", *options)

    return run


def test_a_report_gives_the_risk_only_at_a_design(run, tmp_path):
    page = tmp_path / "report.html"
    run("report", "--report", page)
    assert "No risk is given" in page.read_text("utf-8")
    run("report", "--report", page, "--at", "=size=1", "--measure", "mean")
    found = re.search(r"mean of stress is estimated at (\S+)\. ", page.read_text("utf-8"))
    assert float(found[1]) == pytest.approx(-1, abs=0.01)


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
    result = run("suggest", "-n", "3", "--output", "stress", problem=None)
    header, *rows = result.stdout.splitlines()
    points = np.loadtxt(rows, delimiter=",")
    assert (header, points.shape) == ("'=size,load", (3, 2))
    assert np.all((X.min(axis=0) <= points) & (points <= X.max(axis=0)))
    assert "The outputs are mass, stress" in run("suggest").stderr
