import jax
import numpy as np
import pytest

import jsurr as js
from bench.uci import SETS, split

LINE = js.WithIntervals(js.ResponseSurface(1))


def test_margins_are_order_statistics():
    errors = np.c_[np.r_[np.arange(-9.0, 10), np.nan], np.r_[np.nan, np.arange(19.0)]]
    np.testing.assert_array_equal(js.safety_margin(errors, 0.9), [8, 17])
    np.testing.assert_array_equal(js.safety_margin(errors, 0.95, "lower"), [9, 0])
    np.testing.assert_array_equal(js.safety_margin(errors, 0.5, "both"), [5, 9])
    assert np.isinf(js.safety_margin(errors, 0.951)).all()


def test_coverage_under_skewed_noise():
    random = np.random.default_rng(0)
    x, new = random.random((400, 39)), random.random(500)
    fits = jax.vmap(lambda x, y: js.fit(LINE, x, y))(x, x + random.exponential(size=x.shape))
    y = new[:, None] + random.exponential(size=(500, 400))
    low, high = fits.interval(new, 0.9)
    assert np.mean((low <= y) & (y <= high)) == pytest.approx(0.9, abs=0.01)
    assert np.mean(y <= fits(new) + fits.margin(0.95)[None]) == pytest.approx(0.95, abs=0.01)


def test_measured_data(data):
    (x, y), (new_x, new_y) = split(next(iter(SETS)), data / "uci")
    low, high = js.fit(js.WithIntervals(js.Kriging("matern52")), x, y).interval(new_x)
    assert np.mean((low <= new_y) & (new_y <= high)) >= 0.87
