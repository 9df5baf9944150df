import jax
import numpy as np
import pytest

import jsurr as js
from jsurr.models.gp.warps import log_slope, unwarp, warp


@pytest.mark.parametrize("strength", [-9.0, -0.5, 0.0, 1e-9, 2.0, 15.0])
def test_a_warp_has_its_inverse_and_slope_and_rises_everywhere(strength):
    values = np.linspace(0, 1, 9)
    warped = warp(values, strength)
    np.testing.assert_allclose(unwarp(warped, strength), values, atol=1e-12)
    slopes = jax.vmap(jax.grad(warp), (0, None))(values, strength)
    np.testing.assert_allclose(log_slope(warped, strength), np.log(slopes), atol=1e-9)
    assert np.all(np.diff(warp(np.linspace(-50, 50, 101), strength)) > 0)
    assert np.isfinite(unwarp(np.array([-1e9, 1e9]), strength)).all()


def test_the_family_holds_the_logarithm():
    y = np.array([2.0, 3.0, 50.0, 700.0])
    np.testing.assert_allclose(warp((y - 2) / 698, np.log(350)), np.log(y / 2) / np.log(350))


def test_a_log_output_names_the_row_that_has_no_logarithm():
    model, x, y = js.LogOutput(js.ResponseSurface(1)), np.arange(5.0), np.array([1, 2, 4, 0, 16])
    for attempt in (js.fit, js.cross_validate):
        with pytest.raises(js.FitError, match="not positive in row 3"):
            attempt(model, x, y)
    assert js.fit(model, x, y, y > 0)(3) == pytest.approx(8)
