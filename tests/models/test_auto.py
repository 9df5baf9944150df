import jax
import numpy as np
import pytest

import jsurr as js
from bench import uci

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
    [("power law", 0.1), ("polynomial", 1e-6), ("heavy tail", 0.01), ("mostly zero", 1.0)],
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


class Wild(js.Surrogate):
    size: jax.Array
    dimension = 3

    def value(self, point):
        return self.size * point[0]


class Spoiler(js.Model):
    size: float

    def train(self, x, y, weights):
        return Wild(js.Diagnostics.of(len(y), 1), jax.numpy.asarray(self.size))

    def screening_error(self, fitted, x, y, weights):
        return fitted.size


class WithSpoilers(js.Auto):
    def portfolio(self, runs, dimension):
        return [Spoiler(np.nan), js.Kriging(), Spoiler(1e30)]


def test_members_that_fail_or_explode_do_no_harm():
    y = OUTPUTS["power law"](X)
    auto = js.fit(WithSpoilers(), X, y)
    assert auto.weights.tolist() == [0, 1, 0]
    np.testing.assert_allclose(auto(POINTS), js.fit(js.Kriging(), X, y)(POINTS), atol=1e-4)


def test_it_predicts_about_the_mean_of_what_the_runs_cannot_resolve():
    shubert = js.problems.shubert
    x = js.latin_hypercube(shubert.inputs, 25, key=jax.random.key(0))
    points = shubert.inputs.sample(2000, key=jax.random.key(1))
    errors = js.fit(js.Auto(), x, shubert(x))(points) - shubert(points)
    assert np.sqrt(np.mean(errors**2)) < 1.15 * np.std(shubert(points))


def test_with_many_runs_it_takes_inducing_points(monkeypatch):
    monkeypatch.setattr("jsurr.models.ensemble.auto.Inducing", lambda model: js.Inducing(model, 50))
    x = np.random.default_rng(0).uniform(1, 3, (12_000, 3))
    auto = js.fit(js.Auto(), x, OUTPUTS["polynomial"](x))
    assert ["inducing points" in label for label in auto.labels] == [True, True, True, False]
    assert error(auto, OUTPUTS["polynomial"]) < 1e-9


def test_the_yacht_data(data):
    assert uci.held_out_error(js.Auto(), "yacht", data / "uci") < 1.05 * uci.SETS["yacht"][2]
