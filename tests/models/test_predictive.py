import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jsurr as js

pytestmark = pytest.mark.xdist_group("predictive")
RANDOM = np.random.default_rng(0)
X, POINTS = RANDOM.random((20, 2)), RANDOM.random((5, 2))
Y = 2 + np.sin(4 * X[:, 0]) + X[:, 1] + 0.1 * RANDOM.normal(size=20)
LINE, KEY = js.ResponseSurface(1), jax.random.key(0)
PROCESS = js.Kriging("matern32", trend=1, length_scale=0.5, nugget=1e-2)


def textbook(x, y, points):
    """A line's mean, its variance, and the noise."""
    design, new = (np.c_[np.ones(len(each)), each] for each in (x, points))
    coefficients, [squares], *_ = np.linalg.lstsq(design, y)
    noise = squares / (len(y) - design.shape[1])
    leverages = np.sum(new @ np.linalg.inv(design.T @ design) * new, axis=1)
    return new @ coefficients, noise * leverages, noise


def test_a_polynomial_has_the_variance_of_least_squares():
    line, (_, model, noise) = js.fit(LINE, X, Y), textbook(X, Y, POINTS)
    np.testing.assert_allclose(line.variance(POINTS, noise=False), model)
    np.testing.assert_allclose(line.variance(POINTS), model + noise)
    assert np.isinf(js.fit(LINE, X[:3], Y[:3]).variance(POINTS)).all()


def test_a_logarithm_gives_a_lognormal():
    fitted, (mean, model, noise) = js.fit(js.LogOutput(LINE), X, Y), textbook(X, np.log(Y), POINTS)
    for has_noise, variance in ((False, model), (True, model + noise)):
        expected = stats.lognorm(np.sqrt(variance), scale=np.exp(mean)).var()
        np.testing.assert_allclose(fitted.variance(POINTS, noise=has_noise), expected)


def test_a_blend_mixes_its_members_and_one_with_no_variance_gives_its_held_out_error():
    blend = js.fit(js.Ensemble([LINE, js.RBF("cubic", smoothing=0)], folds=4), X, Y)
    (line, network), (a, b) = blend.members, blend.weights
    disagreement = a * b * (line(POINTS) - network(POINTS)) ** 2
    expected = a * line.variance(POINTS) + b * blend.member_rmse[1] ** 2 + disagreement
    np.testing.assert_allclose(blend.variance(POINTS), expected)
    with pytest.raises(js.JsurrError, match=r"no variance.*WithIntervals"):
        network.variance(POINTS)


def test_inducing_points_at_every_run_give_about_krigings_variance():
    exact, induced = (js.fit(model, X, Y) for model in (PROCESS, js.Inducing(PROCESS, 20)))
    np.testing.assert_allclose(induced.variance(POINTS), exact.variance(POINTS), rtol=0.5)
    assert induced.variance([5.0, 5.0]) > 10 * induced.variance(POINTS).max()


def test_several_outputs_have_their_own_paths():
    line = js.fit(LINE, X, np.c_[Y, 100 * Y])
    paths = np.asarray(line.sample(POINTS, 4000, key=KEY))
    assert (paths.shape, line.sample(POINTS[0], 3, key=KEY).shape) == ((4000, 5, 2), (3, 2))
    np.testing.assert_allclose(paths.var(axis=0), line.variance(POINTS, noise=False), rtol=0.1)
    assert abs(np.corrcoef(paths[:, 0].T)[0, 1]) < 0.1


def test_an_interval_is_conformal_in_standard_deviations_in_python_and_in_a_project():
    _, model, noise = textbook(X, Y, X)
    errors = np.asarray(js.cross_validate(LINE, X, Y).errors)
    score = np.sort(np.abs(errors) * np.sqrt(1 - model / noise) / np.sqrt(noise))[16]
    points = 0.25 + POINTS / 2
    mean, model, noise = textbook(X, Y, points)
    expected = mean + np.outer([-score, score], np.sqrt(model + noise))
    np.testing.assert_allclose(js.fit(js.WithIntervals(LINE), X, Y).interval(points, 0.8), expected)
    project = js.Project.fit(pd.DataFrame(np.c_[X, Y], columns=[*"aby"]), model="linear")
    table = project.predict(pd.DataFrame(points, columns=[*"ab"]), 0.8)
    np.testing.assert_allclose([table.y_low, table.y_high], expected)


def test_intervals_of_a_logarithm_stay_positive_and_hold():
    x, new = RANDOM.random(200), RANDOM.random(4000)
    y, new_y = (np.exp(12 * each + RANDOM.normal(size=len(each))) for each in (x, new))
    low, high = js.fit(js.WithIntervals(js.LogOutput(LINE), folds=4), x, y).interval(new)
    held = np.asarray((low <= new_y) & (new_y <= high))
    assert np.min(low) > 0
    np.testing.assert_allclose([held[new < 0.2].mean(), held[new > 0.8].mean()], 0.9, atol=0.06)
