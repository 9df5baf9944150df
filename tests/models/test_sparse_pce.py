import jax
import numpy as np
import pytest

import jsurr as js


def test_it_recovers_a_polynomial_of_100_inputs_from_120_runs():
    def simulate(x):
        return 2 * x[:, 3] + x[:, 40] * x[:, 77] + x[:, 99] ** 3 + x[:, 3] ** 2 * x[:, 12]

    inputs = js.Inputs({f"x{j}": js.Uniform(-1, 1) for j in range(100)})
    x, points = np.random.default_rng(0).uniform(-1, 1, (2, 120, 100))
    chaos = js.fit(js.SparsePCE(inputs), x, simulate(x))
    np.testing.assert_allclose(chaos(points), simulate(points), atol=1e-9)
    assert chaos.std**2 == pytest.approx(4 / 3 + 1 / 9 + 1 / 7 + 1 / 15)
    used = np.asarray(chaos.basis.powers)[np.abs(chaos.coefficients) > 1e-9]
    assert np.flatnonzero(used.any(axis=0)).tolist() == [3, 12, 40, 77, 99]


@pytest.mark.parametrize("given", [True, False], ids=["with inputs", "without"])
def test_it_finds_ishigamis_high_degrees(given):
    ishigami = js.problems.ishigami
    x = js.latin_hypercube(ishigami.inputs, 100, key=jax.random.key(0))
    points = ishigami.inputs.sample(1000, key=jax.random.key(1))
    chaos = js.fit(js.SparsePCE(ishigami.inputs if given else None), x, ishigami(x))
    assert np.std(chaos(points) - ishigami(points)) < 0.02
    if given:
        known = ishigami.reference
        np.testing.assert_allclose([chaos.mean, chaos.std], [known.mean, known.std], rtol=1e-3)


def test_cross_validation_selects_again_and_so_finds_no_pattern_in_noise():
    random, model = np.random.default_rng(0), js.SparsePCE()
    x, y = random.random((30, 10)), random.normal(size=(30, 8))
    assert np.median(js.cross_validate(model, x, y).r2) < 0
