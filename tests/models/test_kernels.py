import jax.numpy as jnp
import numpy as np
import pytest

import jsurr as js
from jsurr import kernels

RANDOM = np.random.default_rng(0)
X, POINTS = RANDOM.random((20, 2)), RANDOM.random((5, 2))
Y = np.sin(4 * X[:, 0]) + X[:, 1] ** 2 + 0.05 * RANDOM.normal(size=20)


class OwnMatern(kernels.Kernel):
    """Not scaled to 1, and with no derivative at an offset of 0."""

    def correlation(self, offset):
        s = jnp.sqrt(3 * offset @ offset)
        return 7 * (1 + s) * jnp.exp(-s)


def test_a_users_kernel_is_tuned_as_the_built_in_one_is():
    own, built_in = (js.fit(js.Kriging(kernel), X, Y) for kernel in (OwnMatern(), "matern32"))
    np.testing.assert_allclose(own.length_scale, built_in.length_scale, rtol=1e-4)
    np.testing.assert_allclose(own(POINTS), built_in(POINTS), atol=1e-6)
    np.testing.assert_allclose(own.variance(POINTS), built_in.variance(POINTS), rtol=1e-4)


def test_a_sum_follows_two_scales_and_is_saved_and_exported(tmp_path, exported):
    def ripples(x):
        return 10 * x[:, 0] * x[:, 1] + 0.3 * np.sin(30 * x[:, 0])

    x, points = RANDOM.random((50, 2)), 0.1 + 0.8 * RANDOM.random((200, 2))
    both = js.fit(js.Kriging(kernels.Gaussian() + kernels.Gaussian()), x, ripples(x))
    # The ripples alone have a root mean square of 0.2.
    assert np.std(both(points) - ripples(points)) < 0.01
    js.save(tmp_path / "sum.jsurr", both)
    np.testing.assert_array_equal(js.load(tmp_path / "sum.jsurr")(points), both(points))
    for found in exported(lambda language: js.export(both, language), points):
        np.testing.assert_allclose(found[:, 0], both(points), atol=1e-6)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: js.Kriging(kernels.ThinPlate()), "Use it in js.RBF"),
        (lambda: js.Kriging(kernels.Gaussian), "one of 'gaussian'"),
        (lambda: js.RBF(kernels.Exponential()), "must be a RadialKernel"),
        (lambda: js.Kriging(OwnMatern() + OwnMatern(), length_scale=1), "Leave out length_scale"),
        (lambda: kernels.Gaussian() + "matern52", "must be an object"),
    ],
)
def test_mistakes(build, message):
    with pytest.raises(js.JsurrError, match=message):
        build()
