import numpy as np
import pytest

import jsurr as js

RANDOM = np.random.default_rng(0)
X, POINTS = RANDOM.random((4500, 2)), RANDOM.random((200, 2))
NOISE = 0.1 * RANDOM.normal(size=len(X))


def truth(x):
    return np.exp(x[:, 0]) * np.sin(4 * x[:, 1])


@pytest.mark.parametrize("model", [js.Kriging(), js.WarpedKriging()])
def test_every_run_counts_though_few_are_centres(model):
    many = js.fit(js.Inducing(model, 64), X, truth(X) + NOISE)
    few = js.fit(model, X[:64], (truth(X) + NOISE)[:64])
    errors = [np.std(each(POINTS) - truth(POINTS)) for each in (many, few)]
    assert errors[0] < errors[1] / 3
    assert many.screening_error == pytest.approx(0.1, rel=0.05)


def test_with_every_run_as_a_centre_it_is_kriging_itself():
    model = js.Kriging("matern32", trend=1, length_scale=0.3, nugget=1e-8)
    found = js.fit(js.Inducing(model), X[:40], truth(X[:40]))
    np.testing.assert_allclose(
        found(POINTS), js.fit(model, X[:40], truth(X[:40]))(POINTS), atol=1e-5
    )
