import jax
import numpy as np
import pytest
from scipy.spatial.distance import pdist

import jsurr as js

SQUARE = js.Inputs({"a": js.Uniform(0, 1), "b": js.Uniform(0, 1)})
X = np.random.default_rng(0).random((30, 2))


def wavy(x):
    return x[:, 0] + 0.3 * np.sin(6 * x[:, 1]) * x[:, 0]


def suggest(x, y, measure=None):
    return np.asarray(js.suggest(js.Kriging(), x, y, SQUARE, 8, measure))


def test_for_accuracy_the_points_fill_what_the_runs_left_empty():
    x = X * [0.5, 1]
    points = suggest(x, wavy(x))
    assert np.sum(points[:, 0] > 0.5) >= 7
    assert pdist(points).min() > 0.08


def test_for_a_measure_the_points_go_where_it_is_decided():
    near_limit = wavy(suggest(X, wavy(X), js.FailureProbability(0.8)))
    assert np.median(np.abs(near_limit - 0.8)) < 0.05
    assert np.median(wavy(suggest(X, wavy(X), js.AVaR(0.9, tail="lower")))) < 0.12


def test_the_points_keep_away_from_failed_runs():
    failed = X[:, 0] > 0.7
    assert np.all(suggest(X, np.where(failed, np.nan, wavy(X)))[:, 0] < 0.7)


@pytest.mark.parametrize("y", [np.ones(30), X.sum(axis=1)])
def test_runs_that_leave_no_doubt_still_give_distinct_points(y):
    assert pdist(suggest(X, y)).min() > 0.02


@pytest.mark.xdist_group("refine")
class TestRefine:
    system, failure = js.problems.four_branch, js.FailureProbability(3.0)

    def refine(self, simulate, path, **settings):
        settings = {"max_runs": 60, "tolerance": 0, "model": js.Kriging("matern52")} | settings
        return js.refine(simulate, self.system.inputs, self.failure, path, **settings)

    def test_it_finds_all_four_branches_and_resumes_after_a_crash(self, tmp_path):
        whole, calls = self.refine(self.system, tmp_path / "whole.csv"), []
        assert whole.risk.estimate == pytest.approx(4.457e-3, rel=0.1)
        assert whole.risk.upper > 4.457e-3
        assert (list(whole.history), whole.converged) == ([30, 40, 50, 60], False)

        def crashing(point):
            calls.append(point)
            if len(calls) in (1, 12, 46):
                raise KeyboardInterrupt
            return self.system(point)

        for _ in range(3):
            with pytest.raises(KeyboardInterrupt):
                self.refine(crashing, tmp_path / "cut.csv")
        resumed = self.refine(crashing, tmp_path / "cut.csv")
        assert len(calls) == 63
        np.testing.assert_array_equal(resumed.x, whole.x)
        np.testing.assert_array_equal(js.read_table(tmp_path / "cut.csv").y[:, 0], whole.y)

    def test_it_stops_when_the_bound_is_tight(self, tmp_path):
        result = self.refine(lambda x: x[0] + x[1], tmp_path / "runs.csv", tolerance=0.2)
        assert result.converged
        assert len(result.y) < 60

    def test_the_journal_stays_put_when_the_simulator_changes_folder(self, tmp_path, monkeypatch):
        def simulate(point):
            monkeypatch.chdir(case)
            return self.system(point)

        (case := tmp_path / "case").mkdir()
        monkeypatch.chdir(tmp_path)
        result = self.refine(simulate, "runs.csv", max_runs=30)
        np.testing.assert_array_equal(js.read_table(tmp_path / "runs.csv").y[:, 0], result.y)
        assert not list(case.iterdir())

    def test_a_foreign_file_is_left_alone(self, tmp_path):
        path = tmp_path / "runs.csv"
        for text in ("a,b\n1,2\n", "x1,x2,y,notes\n1,2,3,keep\n", "x1,x2,y\n# keep\n1,2,3\n"):
            path.write_text(text)
            with pytest.raises(ValueError, match=r"runs\.csv"):
                self.refine(self.system, path, key=jax.random.key(1))
            assert path.read_text() == text
