import jax
import numpy as np
import pytest

import jsurr as js
from jsurr.bounds.validated_fit import validate_fit
from jsurr.core.given import move_to_runs
from jsurr.data.runs import Runs

RANDOM = np.random.default_rng(0)
DESIGNS = RANDOM.lognormal(0, 0.2, (100, 60, 3))
PLANE = js.Calibrated(js.ResponseSurface(1), js.AVaR(0.9))


def product(x):
    return x[..., 0] * x[..., 1] / x[..., 2]


def test_with_no_distribution_it_bounds_the_one_that_the_runs_came_from():
    sample = np.random.default_rng(1).lognormal(0, 0.2, (20_000, 3))
    fits = jax.vmap(lambda x: js.fit(PLANE, x, product(x)))(DESIGNS)
    ratios = np.sort(fits(sample), axis=0)[-2000:].mean(axis=0) / js.AVaR(0.9)(product(sample))
    assert fits.shift[1] == pytest.approx(js.fit(PLANE, DESIGNS[1], product(DESIGNS[1])).shift)
    assert np.sum(ratios < 1) <= 5
    assert np.isfinite(ratios).mean() > 0.8
    assert np.nanmedian(ratios) < 1.6


def test_a_fit_that_the_runs_cannot_support_fails():
    x, y = DESIGNS[0], DESIGNS[0].sum(axis=1) + 0.1 * product(DESIGNS[0])
    with pytest.raises(js.FitError, match="too far in the tail"):
        js.fit(js.Calibrated(js.ResponseSurface(1), js.AVaR(0.9999)), x, y)
    with pytest.raises(js.FitError, match="failed runs cluster"):
        js.fit(PLANE, x, np.where(y >= np.sort(y)[-3], np.nan, y))


def test_the_evidence_equals_refits_on_the_other_folds():
    x, noise = DESIGNS[0, :12], np.linspace(0.01, 0.1, 12)
    y = product(x)
    model = js.Kriging(length_scale=0.5, noise_std=noise)
    found = jax.jit(validate_fit, static_argnums=2)(
        *move_to_runs(model, Runs(x, y, np.ones(12))), 3
    )
    for fold in range(3):
        out = np.asarray(found.folds) == fold
        refit = js.fit(js.Kriging(length_scale=0.5, noise_std=noise[~out]), x[~out], y[~out])
        np.testing.assert_allclose(found.errors[out], y[out] - refit(x[out]), atol=1e-6)


def test_failed_runs_in_the_tail_are_seen_through_a_wrapper():
    x = np.random.default_rng(0).normal(size=(100, 1))
    y = np.where(x[:, 0] > 1.2, np.nan, np.exp(x[:, 0]))
    with pytest.raises(js.FitError, match="failed runs cluster"):
        js.fit(js.LogOutput(js.Calibrated(js.ResponseSurface(1), js.AVaR(0.8))), x, y)
