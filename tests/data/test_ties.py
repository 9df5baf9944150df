"""Inputs that keep a fixed sum."""

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js

FRACTIONS = pd.DataFrame(np.random.default_rng(0).dirichlet([3] * 4, 40), columns=[*"abcd"])
RUNS = FRACTIONS.assign(heat=np.random.default_rng(1).random(40), y=FRACTIONS @ [1, 2, 3, 20])


def test_the_shares_are_the_same_in_any_order_of_the_columns():
    def shares(names):
        project = js.Project.fit(RUNS[[*names, "y"]], model="linear")
        return pd.Series(project.sensitivity()["y"].effects.tolist(), names).sort_index()

    last, first = shares(["heat", *"abcd"]), shares([*"dabc", "heat"])
    np.testing.assert_allclose(last, first, atol=0.02)
    assert (last.idxmax(), last.d > 0.5, abs(last.heat) < 0.02) == ("d", True, True)


@pytest.mark.parametrize(("decimals", "tolerance"), [(16, 1e-12), (3, 2e-3)])
def test_samples_keep_the_sum_and_the_range(decimals, tolerance):
    inputs = js.read_runs(RUNS.round(decimals)).population()
    points = np.asarray(inputs.sample(2000, key=jax.random.key(0)))[:, :4]
    np.testing.assert_allclose(points.sum(axis=1), 1, atol=tolerance)
    np.testing.assert_allclose(points.std(axis=0), FRACTIONS.std(), rtol=0.15)
    assert points.min() > 0


def test_suggestions_and_slices_keep_the_sum():
    project = js.Project.fit(RUNS, model="linear")
    np.testing.assert_allclose(project.suggest(5)[[*"abcd"]].sum(axis=1), 1)
    along, values = js.plot_slices(project, inputs=["d"]).axes[0].lines[0].get_data()
    # A step in d comes out of the other three, whose factors lie from 1 to 3.
    assert 17 < np.polyfit(along, values, 1)[0] < 19


def test_distributions_that_ignore_the_sum_are_refused(tmp_path):
    inputs = js.Inputs(dict.fromkeys("abcd", js.Uniform(0, 0.6)))
    with pytest.raises(js.JsurrError, match="a, b, c, d keep a fixed sum"):
        js.estimate_risk(js.ResponseSurface(1), FRACTIONS, RUNS.y, inputs, js.Mean())
    section = '[inputs.{}]\ndistribution = "uniform"\nlow = 0\nhigh = 1\n'
    (tmp_path / "p.toml").write_text("".join(map(section.format, RUNS.columns[:-1])))
    with pytest.raises(js.JsurrError, match="the DataFrame: a, b, c, d keep a fixed sum"):
        js.Project.fit(RUNS, tmp_path / "p.toml")
