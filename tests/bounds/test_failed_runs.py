import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jsurr as js

PAIR = js.Inputs({"a": js.Normal(0, 1), "b": js.Normal(0, 1)})
PROBLEM = "".join(f'[inputs.{name}]\ndistribution = "normal"\nmean = 0\nstd = 1\n' for name in "ab")
RANDOM = np.random.default_rng(0)
X = stats.norm.ppf(stats.qmc.LatinHypercube(2, rng=0).random(80))
# The mildest quarter of the cases gives no result.
EDGE = stats.norm.ppf(0.25)
Y = np.where(X[:, 0] < EDGE, np.nan, X[:, 0])


def test_each_output_gets_its_region_or_a_constant_rate():
    at_random = np.where(RANDOM.permutation(80) < 16, np.nan, 1.0)
    fails = js.failure_model(X, np.c_[Y, at_random, np.ones(80), Y])
    assert fails.is_local.tolist() == [1, 0, 0, 1]
    inside, outside = np.asarray(fails([[-1.5, 0], [0.5, 0]]))
    assert inside[0] == inside[3] > 0.85
    assert outside[0] < 0.1
    np.testing.assert_allclose([inside[1:3], outside[1:3]], [[0.2, 0]] * 2)


def test_thinning_the_runs_keeps_the_chance(monkeypatch):
    monkeypatch.setattr("jsurr.bounds.failed_runs.MOST_OF_A_KIND", 40)
    x = RANDOM.normal(size=(2000, 2))
    fails = js.failure_model(x, np.where(2 * x[:, 0] + RANDOM.normal(size=2000) > 3, np.nan, 1.0))
    assert fails.is_local
    assert np.mean(fails(x)) == pytest.approx(stats.norm.sf(3, scale=5**0.5), abs=0.04)


def test_the_risk_is_for_the_cases_that_give_a_result():
    risk = js.estimate_risk(js.PCE(PAIR), X, Y, PAIR, js.AVaR(0.5))
    truth = stats.norm.expect(lb=stats.norm.isf(0.5 * 0.75), conditional=True)
    # Over all the cases it would be 0.80.
    assert float(risk.estimate) == pytest.approx(truth, abs=0.04)
    assert truth < risk.upper < 1.25 * truth
    assert float(risk.no_result) == pytest.approx(0.25, abs=0.03)
    assert "of cases, and these figures are for the rest" in str(risk)

    collapses = js.estimate_risk(js.PCE(PAIR), X, -Y, PAIR, js.AVaR(0.5))
    assert "failed runs cluster" in collapses.reason
    assert float(collapses.no_result) == pytest.approx(0.25, abs=0.03)


def test_a_project_keeps_the_model_and_uses_it(tmp_path):
    (problem := tmp_path / "problem.toml").write_text('outputs = ["y", "z"]\n' + PROBLEM)
    runs = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "y": Y + np.sin(X[:, 1]), "z": X.sum(axis=1)})
    js.save(saved := tmp_path / "m.jsurr", js.Project.fit(runs, problem, model=js.PCE(PAIR)))
    project = js.load(saved, js.Project)
    assert project.outputs[1].failures is None
    assert repr(project).count("The chance that a run gives no") == 1
    assert project.as_dict()["y"]["no_result"] == pytest.approx(0.25, abs=0.03)

    table = project.predict(pd.DataFrame({"a": [-1.5, 0.5], "b": 0.0}))
    assert table.y_fails.round().tolist() == [1, 0]
    assert "z_fails" not in table
    assert (project.suggest(8, output="y").a > EDGE).sum() >= 7
