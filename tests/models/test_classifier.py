import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree

import jsurr as js
from jsurr.models.gp.classifier import Classifier
from jsurr.models.gp.scaled_kernels import Ridged, ScaledKernel

RANDOM = np.random.default_rng(0)


def test_it_finds_an_oblique_boundary_and_sees_nothing_in_random_events():
    x, points = RANDOM.random((100, 3)), RANDOM.random((2000, 3))
    beyond, truth = (each @ [1, 1, -0.5] > 1 for each in (x, points))
    chances = js.fit(Classifier(), x, np.c_[beyond, RANDOM.random(100) < 0.2])(points)
    assert np.mean((chances[:, 0] > 0.5) != truth) < 0.05
    assert np.sqrt(np.mean((chances[:, 1] - 0.2) ** 2)) < 0.12


def test_a_ridges_sensitivities_equal_automatic_derivatives():
    theta, direction, strengths = RANDOM.normal(size=(3, 2))
    kernel = Ridged(theta, js.kernels.Matern52(), direction=direction, strengths=strengths)
    points, mismatch, amplitudes = (jnp.array(RANDOM.random(n)) for n in [(6, 2), (6, 6), 6])

    def sensitivities(linearise):
        return ravel_pytree(
            jax.jit(lambda k: linearise(k, points)[1](mismatch, amplitudes))(kernel)
        )

    found, expected = sensitivities(Ridged.linearise), sensitivities(ScaledKernel.linearise)
    np.testing.assert_allclose(found[0], expected[0], atol=1e-12)
