import jax
import numpy as np
import pytest

from jsurr.data.output_shape import OutputShape

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(200, 60))
shapes = jax.jit(jax.vmap(lambda y: OutputShape.of(y, np.ones(60, bool))))


@pytest.mark.parametrize(
    ("y", "floor", "ceiling", "jump", "positive"),
    [
        (NORMAL, 0, 0, 0, 0),
        (np.round(3 * NORMAL), 0, 0, 0, 0),
        (10 ** (3 * NORMAL), 0, 0, 0, 1),
        (NORMAL - NORMAL.min(axis=1, keepdims=True) + 0.01, 0, 0, 0, 0),
        (np.maximum(NORMAL, 0), 1, 0, 0, 0),
        (np.maximum(NORMAL, 1e-13 * RANDOM.random(NORMAL.shape)), 1, 0, 0, 0),
        (np.minimum(NORMAL, 0.5), 0, 1, 0, 0),
        (NORMAL + 5 * (NORMAL > 0.5), 0, 0, 1, 0),
    ],
    ids=["normal", "rounded", "decades", "margin", "floor", "rounded floor", "ceiling", "jump"],
)
def test_what_nearly_every_sample_shows(y, floor, ceiling, jump, positive):
    found = shapes(y)
    seen = [(found.sides < 0).any(1), (found.sides > 0).any(1), found.has_jump, found.is_positive]
    np.testing.assert_allclose(np.mean(seen, axis=1), [floor, ceiling, jump, positive], atol=0.05)
