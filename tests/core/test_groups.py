"""The user's groups reach the folds inside a fit."""

import jax
import numpy as np

import jsurr as js

RANDOM = np.random.default_rng(0)
GROUPS = np.repeat(np.arange(8), 3)
# Each group is three nearly equal runs, so a run is easy to predict from the rest of its own.
X = RANDOM.random((8, 2))[GROUPS] + 0.002 * RANDOM.normal(size=(24, 2))
Y = 3 + np.sin(5 * X[:, 0]) * np.cos(3 * X[:, 1])
KERNEL, PLANE = js.RBF("cubic", smoothing=0), js.ResponseSurface(1)


def errors_without_each_group(model):
    errors = np.zeros(len(Y))
    for out in GROUPS[None] == np.arange(8)[:, None]:
        errors[out] = Y[out] - js.fit(model, X, Y, 1.0 * ~out)(X[out])
    return errors


def test_an_ensemble_is_weighed_on_whole_groups_through_a_wrapper():
    expected = [np.sqrt(np.mean(errors_without_each_group(m) ** 2)) for m in (KERNEL, PLANE)]
    model = js.WithIntervals(js.Ensemble([KERNEL, PLANE]), folds=2)
    found = jax.jit(lambda y: js.fit(model, X, y, groups=GROUPS))(Y).base.member_rmse
    np.testing.assert_allclose(found, expected, rtol=1e-6)


def test_an_interpolant_is_shifted_by_the_errors_of_whole_groups():
    held_out = Y - errors_without_each_group(KERNEL)
    safe = js.fit(js.Conservative(KERNEL, js.FSD()), X, Y, groups=GROUPS)
    np.testing.assert_allclose(safe.shift, np.max(np.sort(Y) - np.sort(held_out)), atol=1e-4)


def test_the_members_of_a_blend_keep_their_own_noise():
    noises = [np.linspace(0.01, 0.1, 24), np.linspace(0.5, 0.2, 24)]
    members = [js.Kriging(length_scale=0.5, noise_std=noise) for noise in noises]
    blend = js.fit(js.Ensemble(members, "equal"), X, Y)
    for member, fitted in zip(members, blend.members, strict=True):
        np.testing.assert_allclose(fitted(X), js.fit(member, X, Y)(X), rtol=1e-6)
