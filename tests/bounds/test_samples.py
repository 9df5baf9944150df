"""Rows that are not what they seem: repeats, groups, sweeps, searches, and other units."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from scipy.stats import qmc

import jsurr as js
from jsurr.data.redundancy import without_copies

PAIR = js.Inputs({"a": js.Normal(0, 1), "b": js.Normal(0, 1)})
PLANE, ABOVE_1 = js.PCE(PAIR, 1), js.FailureProbability(1.0)
RANDOM = np.random.default_rng(0)
X, SHUFFLED = RANDOM.normal(size=(80, 2)), RANDOM.permutation(80)
UNEQUAL = np.repeat(np.arange(20), [*[2, 3, 1, 4] * 4, 1, 1, 2, 36])
PROBLEM = "".join(f'[inputs.{n}]\ndistribution = "normal"\nmean = 0\nstd = 1\n' for n in "ab")


def output(x):
    return x[:, 0] + np.sin(x[:, 1])


def by_rows(x, measure=ABOVE_1, **settings):
    return js.estimate_risk(PLANE, x, output(x), None, measure, **settings)


def table(x):
    return pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": output(x)})


def clopper_pearson(failed):
    return stats.beta.ppf(0.95, np.sum(failed) + 1, np.sum(~failed))


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize("draws", [np.arange(80) // 4, UNEQUAL, UNEQUAL[SHUFFLED]])
def test_a_repeated_point_or_a_group_is_one_draw(draws):
    failed = output(X[:20]) > 1
    nearby = X[draws] + 1e-4 * X
    for risk in (by_rows(X[draws]), by_rows(nearby, groups=draws)):
        assert risk.estimate == pytest.approx(failed.mean())
        assert risk.upper == pytest.approx(clopper_pearson(failed))
    assert "only 20 independent draws" in by_rows(X[draws], js.AVaR(0.95)).reason


def test_runs_that_share_continuous_inputs_are_one_draw_but_discrete_inputs_repeat_by_chance():
    batches = np.c_[X[np.arange(80) // 4], X[SHUFFLED, 0]]
    risk = js.estimate_risk(js.ResponseSurface(1), batches, output(batches), None, ABOVE_1)
    assert risk.upper == pytest.approx(clopper_pearson(output(X[:20]) > 1))
    for x in (np.round(X), np.c_[np.round(1.5 * X[:, 0]), X[:, 1]]):
        assert by_rows(x).upper == pytest.approx(clopper_pearson(output(x) > 1))


def test_with_a_distribution_a_group_counts_once_in_the_tail():
    draws = np.arange(80) // 4
    x = stats.norm.ppf(qmc.LatinHypercube(2, seed=0).random(20))[draws] + 0.2 * X
    apart, together = (
        js.estimate_risk(PLANE, x, output(x), PAIR, js.AVaR(0.97), groups=groups)
        for groups in (None, draws)
    )
    assert apart.reason is None
    assert "only 20 independent draws" in together.reason


def test_equal_repeats_of_a_noisy_output_are_runs():
    x, y = X[np.arange(80) // 10], 1.0 * (np.arange(80) % 10 == 9)
    for model in (PLANE, js.Kriging()):
        np.testing.assert_allclose(js.fit(model, x, y)(x), 0.1, atol=1e-6)
    np.testing.assert_allclose(js.fit(js.WithIntervals(PLANE), x, y).errors, y - 0.1, atol=1e-9)
    assert js.estimate_risk(PLANE, x, y, None, js.Mean()).estimate == pytest.approx(0.1)


def test_the_errors_of_repeats_are_those_of_holding_out_their_point():
    x, y = X[UNEQUAL], output(X[UNEQUAL]) + X[:, 1] / 5
    expected = js.cross_validate(PLANE, x, y, groups=UNEQUAL).errors
    np.testing.assert_allclose(js.fit(js.WithIntervals(PLANE), x, y).errors, expected)


@pytest.mark.parametrize(
    ("y", "kept"),
    [
        ([5, 5, 5, 6, 6, 6], [1, 0, 0, 1, 0, 0]),
        ([0, 0, 1, 6, 6, 6], [1, 1, 1, 1, 0, 0]),
        ([0, 0, 1, 0, 0, 0], [1, 1, 1, 1, 1, 1]),
    ],
)
def test_only_rows_that_scatter_cannot_explain_are_copies(y, kept):
    x = np.repeat([[1.0], [2.0]], 3, axis=0)
    assert jax.jit(without_copies)(x, np.array(y, float), np.ones(6, bool)).tolist() == kept


def history(search):
    points = []

    def cost(point):
        points.append(point.copy())
        return (point[0] - 0.3) ** 2 + 3 * (point[1] + point[0]) ** 2 + point[0] ** 4

    search(cost)
    return np.array(points[:80])


SIMPLEX = history(lambda cost: optimize.minimize(cost, [2, 1], method="Nelder-Mead", tol=1e-14))
EVOLVED = history(
    lambda cost: optimize.differential_evolution(cost, [(-4, 4)] * 2, popsize=5, maxiter=8, seed=0)
)
STEPS = np.linspace(0, 2, 80)


@pytest.mark.parametrize(
    ("x", "reason"),
    [
        (SIMPLEX, "follow each other"),
        (SIMPLEX[SHUFFLED], "close in on one point"),
        (SIMPLEX[np.argsort(output(SIMPLEX))], "close in on one point"),
        (EVOLVED, "follow each other"),
        ((X[np.arange(80) // 4] + 1e-7 * X)[SHUFFLED], "tight clumps"),
        (np.c_[STEPS, np.ones(80)][SHUFFLED], "a sweep"),
        (np.c_[10**STEPS, -STEPS][SHUFFLED], "a sweep"),
        (np.c_[STEPS, X[:, 0]], "a sweep"),
        (np.c_[np.arange(80) % 4, np.arange(80) % 5][SHUFFLED] * 1.0, "a grid"),
    ],
)
def test_a_search_or_a_sweep_gets_no_bound(x, reason):
    risk = by_rows(x)
    assert risk.upper == np.inf
    assert all(part in risk.reason for part in (reason, "--problem", "random_sample=True"))


def test_random_latin_sobol_and_sorted_samples_keep_their_bound():
    samples = np.random.default_rng(1).normal(size=(200, 80, 2))
    assert sum(by_rows(x).reason is not None for x in samples) <= 5
    for x in (
        qmc.LatinHypercube(2, seed=0, scramble=False).random(80),
        qmc.Sobol(2, scramble=False).random(128)[:80],
        X[np.argsort(X[:, 1])],
        X[np.argsort(-output(X))],
        10 ** (2 * X),
    ):
        assert by_rows(x).reason is None


def test_public_monte_carlo_tables_keep_their_bound(data):
    for name, inputs in (("crack_growth", 3), ("rod_ejection", 4)):
        rows = pd.read_csv(data / "monte_carlo" / name / "table.csv").to_numpy()[:80]
        x, y = rows[:, :inputs], rows[:, -1]
        assert js.estimate_risk(js.ResponseSurface(1), x, y, None, js.Quantile(0.9)).reason is None


def test_a_project_keeps_its_groups_and_the_word_that_its_rows_are_random(tmp_path):
    draws = np.arange(80) // 4
    sweep = np.c_[STEPS[::4], np.zeros(20)][draws] + 1e-4 * X
    runs = table(sweep).assign(batch=draws)
    options = {"outputs": ["y"], "ignore": ["batch"], "groups": ["batch"], "model": PLANE}
    assert "a sweep" in js.Project.fit(runs, **options).risk(["pof:1"])["y"][0].reason
    js.save(tmp_path / "m.jsurr", js.Project.fit(runs, random_sample=True, **options))
    project = js.load(tmp_path / "m.jsurr")
    [risk] = project.risk(["pof:1"])["y"]
    assert risk.upper == pytest.approx(clopper_pearson(STEPS[::4] > 1))
    assert "--random-sample" in project.settings.command


def test_runs_far_outside_their_distribution_are_named_and_a_wide_box_is_not(tmp_path):
    (problem := tmp_path / "p.toml").write_text(PROBLEM)
    box, stray = 10 * qmc.LatinHypercube(2, seed=0).random(80) - 5, X.copy()
    stray[3, 1] = 40
    assert js.estimate_risk(PLANE, box, output(box), PAIR, js.AVaR(0.9)).reason is None
    risk = js.estimate_risk(PLANE, stray, output(stray), PAIR, js.AVaR(0.9))
    assert '"b" lies far outside its stated distribution in 1 of the runs' in risk.reason
    project = js.Project.fit(table(stray), problem, outputs=["y"], model=PLANE)
    assert "as far as 40" in project.runs.remarks[-1]
    for wrong, span in ((box * [1, 4.448], "-2.* to 2"), (X / [1, 100] + [0, 4], "3.9.* to 4.0")):
        with pytest.raises(js.JsurrError, match=f'"b": its runs go from {span}.*normal.*units'):
            js.Project.fit(table(wrong), problem, outputs=["y"])


def test_every_line_says_its_side_and_once_how_to_choose_the_other():
    measures = ["pof:1", "avar:0.9", "quantile:0.9", "mean"]
    upper, lower = (
        js.Project.fit(table(X), outputs=["y"], model=PLANE, measures=measures, lower=names)
        for names in ([], ["y"])
    )
    for project, side, end in ((upper, "above", "high"), (lower, "below", "low")):
        text = words(project)
        assert f"Chance that y is {side} 1: estimate" in text
        assert f"Average of the {end}est 10% of y" in text
        assert f"Value that y is {side} in 10% of cases" in text
        assert f"Mean of y ({end} is bad)" in text
        assert text.count("--lower") == 1
        assert project.as_dict()["y"]["risk"][0]["meaning"] == f"Chance that y is {side} 1"
    assert 'tail="lower"' in str(by_rows(X))


def test_an_estimate_with_no_bound_is_not_shown():
    risk = js.estimate_risk(PLANE, X / 3, output(X / 3), PAIR, js.AVaR(0.9))
    assert f"{risk.estimate:.5g}" not in str(risk)
    assert "real system" not in str(risk)
    rare = js.estimate_risk(PLANE, X, output(X), PAIR, js.FailureProbability(5.0))
    assert "too far in the tail" in rare.reason
    assert f"{rare.estimate:.2g}" not in str(rare)
    figures = risk.as_dict()
    assert (figures["estimate"], figures["unsupported_estimate"]) == (None, risk.estimate)


def test_advice_fits_what_was_done():
    poor = js.estimate_risk(PLANE, X, X[SHUFFLED, 0], PAIR, js.AVaR(0.9))
    assert "Auto" in poor.reason
    assert "Auto" not in poor.by(js.Auto().label).reason
    heavy = js.estimate_risk(PLANE, X, np.exp(2 * X[:, 0]), PAIR, js.AVaR(0.9)).reason
    assert "heavy tail" in heavy
    assert "distributions" not in heavy
    unreachable = js.estimate_risk(PLANE, X, output(X), PAIR, js.FailureProbability(100)).reason
    assert "Check the limit" in unreachable
    assert "add runs" not in unreachable.lower()
    assert "suggest" not in by_rows(X, js.AVaR(0.999)).reason


def test_an_interval_counts_a_repeated_point_or_a_group_once():
    """Twenty draws support a level of 20 / 21, and at 0.9 they need 94.5 % of the errors."""
    draws = np.arange(80) // 4
    x, y = X[draws], output(X[draws]) + X[:, 0] / 100
    fitted = js.fit(js.WithIntervals(PLANE), x, y)
    expected = np.sort(np.abs(fitted.errors))[75]
    assert (fitted.margin(0.9, "both"), fitted.margin(0.96)) == (expected, np.inf)
    batches = table(x + 1e-3 * X).assign(batch=draws)
    options = {"outputs": ["y"], "ignore": ["batch"], "groups": ["batch"], "model": PLANE}
    project, new = js.Project.fit(batches, **options), table(np.zeros((1, 2)))
    assert [project.predict(new, level).y_high.notna()[0] for level in (0.95, 0.96)] == [
        True,
        False,
    ]


def test_scikit_learn_keeps_the_equal_repeats_of_a_noisy_output():
    from jsurr.sklearn import SurrogateRegressor

    x, y = X[np.arange(80) // 10], 1.0 * (np.arange(80) % 10 == 9)
    np.testing.assert_allclose(
        SurrogateRegressor(js.Kriging()).fit(x, y).predict(x), 0.1, atol=1e-6
    )


def test_a_propagated_figure_says_its_side():
    found = js.propagate(lambda x: x, PAIR, js.FailureProbability(-1, tail="lower"), samples=4096)
    assert str(found).count("Chance that the output is below -1: 0.1") == 2
