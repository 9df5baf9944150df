import dataclasses

import jax
import numpy as np
import pytest

import jsurr as js
from bench import uci
from jsurr.models.ensemble.members import Member
from jsurr.workflow.findings import findings

pytestmark = pytest.mark.xdist_group("auto")
RANDOM = np.random.default_rng(0)
X, POINTS = RANDOM.uniform(1, 3, (30, 3)), RANDOM.uniform(1, 3, (500, 3))
OUTPUTS = {
    "power law": lambda x: 7 - x[:, 0] ** 2.5 / (x[:, 1] * np.sqrt(x[:, 2])),
    "polynomial": lambda x: 1e9 * (x[:, 0] ** 3 + x[:, 1] * x[:, 2]),
    "heavy tail": lambda x: np.exp(3 * x.sum(axis=1)),
    "mostly zero": lambda x: np.maximum(x[:, 0] + x[:, 1] - 4.3, 0),
}


def error(surrogate, simulate):
    return np.sqrt(np.mean((surrogate(POINTS) - simulate(POINTS)) ** 2)) / simulate(POINTS).std()


@pytest.mark.parametrize(
    ("name", "share"),
    [("power law", 0.1), ("polynomial", 1e-6), ("heavy tail", 0.01), ("mostly zero", 0.25)],
)
def test_its_error_as_a_share_of_krigings(name, share):
    auto, kriging = (js.fit(model, X, OUTPUTS[name](X)) for model in (js.Auto(), js.Kriging()))
    assert error(auto, OUTPUTS[name]) < share * error(kriging, OUTPUTS[name])


def test_each_output_has_its_own_scale_failed_runs_and_best_model():
    y = np.c_[OUTPUTS["power law"](X), OUTPUTS["polynomial"](X)]
    y[:2, 1] = np.nan
    auto = js.fit(js.Auto(), X, y)
    assert auto.diagnostics.failed_runs.tolist() == [0, 2]
    leaders = [auto.labels[index].split()[0] for index in np.argmax(auto.weights, axis=1)]
    assert leaders == ["WarpedKriging", "SparsePCE"]
    np.testing.assert_allclose(auto(POINTS)[:, 1], OUTPUTS["polynomial"](POINTS), rtol=1e-9)


def test_members_that_fail_or_explode_do_no_harm(monkeypatch):
    def spoilers(*_):
        def spoiler(size):
            def fit(runs):
                fitted, screening = js.Kriging(length_scale=1.0, nugget=0.1).fit_screened(runs)
                wild = dataclasses.replace(fitted, amplitudes=size * fitted.amplitudes)
                return wild, screening._replace(predictions=size * screening.predictions)

            return Member("spoiler", fit)

        return [spoiler(np.nan), spoiler(1e30)]

    monkeypatch.setattr("jsurr.models.ensemble.portfolio.other_members", spoilers)
    x, y = X[:12], OUTPUTS["power law"](X[:12])
    auto = js.fit(js.Auto(log=False), x, y)
    assert auto.weights.tolist() == [1, 0, 0]
    np.testing.assert_allclose(auto(POINTS), auto.members[0](POINTS))
    assert np.isfinite(auto.variance(POINTS)).all()


def test_it_predicts_about_the_mean_of_what_the_runs_cannot_resolve():
    shubert = js.problems.shubert
    x = js.latin_hypercube(shubert.inputs, 25, key=jax.random.key(0))
    points = shubert.inputs.sample(2000, key=jax.random.key(1))
    errors = js.fit(js.Auto(), x, shubert(x))(points) - shubert(points)
    assert np.sqrt(np.mean(errors**2)) < 1.15 * np.std(shubert(points))


def test_with_many_runs_it_takes_inducing_points(monkeypatch):
    monkeypatch.setattr(
        "jsurr.models.ensemble.members.Inducing", lambda model: js.Inducing(model, 50)
    )
    x = np.random.default_rng(0).uniform(1, 3, (12_000, 3))
    auto = js.fit(js.Auto(), x, OUTPUTS["polynomial"](x))
    assert ["inducing points" in label for label in auto.labels] == [True] * 4 + [False]
    assert error(auto, OUTPUTS["polynomial"]) < 1e-9


def test_the_yacht_data(data):
    assert uci.held_out_error(js.Auto(), "yacht", data / "uci") < 1.05 * uci.SETS["yacht"][2]


def test_a_floor_is_kept_by_predictions_and_paths_and_its_share_is_right():
    auto = js.fit(js.Auto(), X, 0.7 + OUTPUTS["mostly zero"](X))
    assert findings(auto, str) == ["It never goes below 0.7."]
    above = np.mean(OUTPUTS["mostly zero"](POINTS) > 0)
    assert np.mean(auto(POINTS) > 0.7) == pytest.approx(above, abs=0.04)
    assert (
        np.min(auto.sample(POINTS[:20], 50, key=jax.random.key(0))) == np.min(auto(POINTS)) == 0.7
    )


def test_an_output_over_many_decades_has_relative_errors():
    def life(x):
        return 10 ** (3 * x[:, 0] - x[:, 1] ** 2)

    auto = js.fit(js.Auto(), X, life(X) * np.exp(0.1 * np.random.default_rng(1).normal(size=30)))
    assert auto.output_range == (0, np.inf)
    assert np.std(np.log(auto(POINTS) / life(POINTS))) < 0.1
    assert np.median(np.sqrt(auto.variance(POINTS)) / life(POINTS)) == pytest.approx(0.13, abs=0.06)


def test_an_unconverged_run_is_left_out_but_leaves_doubt():
    y = OUTPUTS["power law"](X)
    row = np.argsort(y)[15]
    auto = js.fit(js.Auto(), X, y + 5 * (np.arange(30) == row))
    assert error(auto, OUTPUTS["power law"]) < 0.02
    assert f"run {row + 1} (counted" in " ".join(findings(auto, str))
    assert auto.output_range == (-np.inf, np.inf)
    assert auto.variance(X[row]) > 20 > 1000 * np.median(auto.variance(POINTS))


def test_a_jump_gets_two_regimes_which_are_saved_and_exported(tmp_path, exported):
    def snap(x):
        return x[:, 2] + 10 * (x[:, 0] + x[:, 1] > 4.2)

    auto, kriging = (js.fit(model, X, snap(X)) for model in (js.Auto(), js.Kriging()))
    assert (auto.labels[-1], auto.weights[-1] > 0.2) == ("Two regimes", True)
    assert error(auto, snap) < 0.8 * error(kriging, snap)
    js.save(tmp_path / "snap.jsurr", auto)
    np.testing.assert_array_equal(js.load(tmp_path / "snap.jsurr")(POINTS), auto(POINTS))
    for found in exported(lambda language: js.export(auto, language), POINTS):
        np.testing.assert_allclose(found[:, 0], auto(POINTS), atol=1e-7)


def test_repeats_show_a_noise_that_varies_and_cost_one_row_for_each_point():
    x, stds = np.repeat(X, 40, axis=0), 0.05 * np.exp(POINTS[:, 0])
    noise = 0.05 * np.exp(x[:, 0]) * np.random.default_rng(2).normal(size=len(x))
    auto = js.fit(js.Auto(), x, x.sum(axis=1) + noise)
    assert (auto.diagnostics.runs, max(map(np.size, jax.tree.leaves(auto))) < 10_000) == (
        1200,
        True,
    )
    found = np.sqrt(auto.variance(POINTS) - auto.variance(POINTS, noise=False))
    assert np.median(np.abs(np.log(found / stds))) < 0.1
    assert np.std(auto(POINTS) - POINTS.sum(axis=1)) < 0.05
