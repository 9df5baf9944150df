from functools import partial

import jax
import numpy as np
import pytest

import jsurr as js
from jsurr.runtime.batching import batch_floats

RANDOM = np.random.default_rng(3)
X, POINTS = RANDOM.random((24, 2)), RANDOM.random((6, 2))
SMOOTH = np.sin(3 * X[:, 0]) + X[:, 1]
Y = SMOOTH + 0.05 * RANDOM.normal(size=24)
MODELS = {
    "kriging": js.Kriging(),
    "spherical": js.Kriging("spherical"),
    "auto": js.Auto(),
    "rbf": js.RBF(),
    "quadratic": js.ResponseSurface(2),
    "fsd": js.Conservative(js.ResponseSurface(2), js.FSD()),
    "icx_blend": js.Conservative(
        js.Ensemble([js.ResponseSurface(1), js.ResponseSurface(2)]), js.ICX()
    ),
    "entropic": js.Conservative(js.ResponseSurface(2), js.Entropic(0.1)),
    "avar": js.Conservative(js.ResponseSurface(2), js.AVaR(0.8)),
}


def with_members(surrogate):
    return [surrogate, *getattr(surrogate, "members", ())]


def over(*names):
    cases = [pytest.param(MODELS[n], id=n, marks=pytest.mark.xdist_group(n)) for n in names]
    return pytest.mark.parametrize("model", cases)


@over(*MODELS)
@pytest.mark.parametrize("level", [0.0, 0.1, -3e9])
def test_a_constant_output(model, level):
    for each in with_members(js.fit(model, X, np.full(24, level))):
        np.testing.assert_allclose(each(POINTS), level, rtol=1e-13)


@over(*MODELS)
@pytest.mark.parametrize("extra", [lambda x: 0.1 + 0 * x[:, 0], lambda x: x[:, 0] + 2 * x[:, 1]])
def test_a_constant_or_redundant_column_changes_nothing(model, extra):
    wide, plain = (with_members(js.fit(model, x, Y)) for x in (np.c_[X, extra(X)], X))
    for one, other in zip(wide, plain, strict=True):
        np.testing.assert_allclose(one(np.c_[POINTS, extra(POINTS)]), other(POINTS), atol=1e-5)


@over(*(name for name in MODELS if name != "spherical"))
def test_an_exact_plane(model):
    np.testing.assert_allclose(js.fit(model, X, X @ [1, 2])(POINTS), POINTS @ [1, 2], atol=1e-4)


@over("kriging", "rbf", "auto")
def test_nearly_equal_points(model):
    x, y = np.array([0, 0.5, 0.5 + 1e-12, 1]), np.array([0, 1, 1, 0])
    np.testing.assert_allclose(js.fit(model, x, y)(x), y, atol=1e-6)


@over("kriging", "rbf", "auto")
def test_repeated_inputs_with_different_outputs_are_noise(model):
    x, y = np.vstack([X[:12], X[:12]]), np.r_[SMOOTH[:12] + 0.02, SMOOTH[:12] - 0.02]
    np.testing.assert_allclose(js.fit(model, x, y)(X[:12]), SMOOTH[:12], atol=0.03)


@over("kriging", "rbf", "auto")
def test_pasted_rows_do_not_pass_for_noise_free_data(model):
    twice = js.fit(model, np.vstack([X[:12], X[:12]]), np.r_[Y[:12], Y[:12]])
    once = js.fit(model, X, Y, np.arange(24) < 12)
    np.testing.assert_allclose(twice(POINTS), once(POINTS), atol=1e-6)


def scratch_floats(function, *shapes):
    arguments = [jax.ShapeDtypeStruct(shape, float) for shape in shapes]
    return jax.jit(function).lower(*arguments).compile().memory_analysis().temp_size_in_bytes / 8


def test_a_million_predictions_from_3000_runs_hold_no_matrix_of_both():
    x = RANDOM.random((3000, 2))
    surrogate = js.fit(js.Kriging(length_scale=1.0, nugget=1e-3), x, x[:, 0])
    assert scratch_floats(surrogate, (10**6, 2)) < max(2e7, 4 * batch_floats())


def test_quantile_regression_holds_a_few_copies_of_its_terms():
    safe = partial(js.fit, MODELS["avar"])
    assert scratch_floats(safe, (10**5, 2), (10**5,)) < 20 * 10**5 * 6
