import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jsurr as js

BOLTS = '[inputs.bolts]\ndistribution = "integer"\nlow = 3\nhigh = 8\n'
ROWS = '[inputs.rows]\ndistribution = "integer"\nlow = 1\nhigh = 5\n'
EVERY_POINT = set(itertools.product(range(3, 9), range(1, 6)))


def stress(bolts, rows):
    return 10 / bolts + 1 / rows


def points_of(table):
    return set(zip(table.bolts, table.rows, strict=True))


@pytest.fixture
def problem(tmp_path):
    (path := tmp_path / "problem.toml").write_text(BOLTS + ROWS)
    return path


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-3, 12), (1, 33), (10, 5000)])
def test_the_distribution_matches_scipy(low, high):
    ours, theirs = js.Integer(low, high), stats.randint(low, high + 1)
    levels, values = np.array([1e-9, 0.301, 0.77, 1]), np.array([low - 1, low, low + 0.5, high])
    np.testing.assert_array_equal(ours.quantile(levels), theirs.ppf(levels))
    np.testing.assert_allclose(ours.cdf(values), theirs.cdf(values))
    assert (ours.mean, ours.std) == pytest.approx((theirs.mean(), theirs.std()))
    nodes, masses = map(np.asarray, jax.jit(js.Integer.quadrature)(ours))
    for power in (0, 1, 2, 7, 40):
        expected = np.mean((np.arange(low, high + 1) / high) ** power)
        assert masses @ (nodes / high) ** power == pytest.approx(expected, rel=1e-10)


def test_fractions_are_refused(problem):
    with pytest.raises(ValueError, match=r"high must be a whole number .* not 4\.5"):
        js.Integer(1, 4.5)
    runs = pd.DataFrame({"bolts": [3, 4, 5.5], "rows": [1, 2, 3], "y": [1.0, 3.0, 2.0]})
    with pytest.raises(ValueError, match=r'row 2, column "bolts": "5\.5" is not a whole number'):
        js.read_runs(runs, problem)


def test_from_the_design_to_the_last_point(problem, tmp_path, jsurr):
    runs = js.doe(problem, 26)
    assert len(points_of(runs)) == 26
    assert points_of(runs) < EVERY_POINT
    runs["stress"] = stress(runs.bolts, runs.rows)
    js.save(saved := tmp_path / "m.jsurr", js.Project.fit(runs, problem, model="cubic"))
    project = js.load(saved, js.Project)
    assert "etween" not in repr(project)

    [risk] = project.risk("avar:0.8")["stress"]
    truth = np.mean(sorted(itertools.starmap(stress, EVERY_POINT))[-6:])
    assert risk.estimate == pytest.approx(truth, rel=0.01)
    assert truth < risk.upper < 1.1 * truth

    found = jsurr("suggest", saved, "-n", 8)
    left = {f"{bolts},{rows}" for bolts, rows in EVERY_POINT - points_of(runs)}
    assert sorted(found.stdout.split()[1:]) == sorted(left)
    assert "All but 4" in found.stderr
    x = np.array(sorted(EVERY_POINT))
    with pytest.raises(ValueError, match="All 30 combinations of the inputs have been run"):
        js.suggest(project.surrogates[0], x, stress(*x.T), project.runs.inputs, 8)

    result = js.refine(
        lambda point: stress(*point),
        project.runs.inputs,
        js.AVaR(0.8),
        journal := tmp_path / "runs.csv",
        tolerance=0,
        first_runs=26,
        batch=8,
        model=js.ResponseSurface(3),
    )
    assert sorted(map(tuple, result.x)) == sorted(EVERY_POINT)
    assert pd.read_csv(journal).dtypes.tolist() == [np.int64, np.int64, np.float64]


def test_a_column_of_whole_numbers_is_taken_as_one():
    random = np.random.default_rng(0)
    runs = pd.DataFrame(
        {
            "bolts": random.integers(3, 9, 25),
            "load": random.integers(10_000, 50_000, 25),
            "code": random.integers(-1, 2, 25),
        }
    )
    runs["stress"] = runs.load / runs.bolts + 100 * runs.code
    project = js.Project.fit(runs, model="quadratic")
    assert project.runs.is_whole.tolist() == [True, True, False]
    assert "Taken as whole numbers, as in every run: bolts." in project.runs.remarks[-1]
    assert "values of bolts" not in repr(project)
    marks = js.plot_slices(project, inputs="bolts").axes[0].lines[0]
    assert (set(marks.get_xdata()), marks.get_linestyle()) == (set(range(3, 9)), "None")
