import jax
import numpy as np
import pytest

import jsurr as js
from bench.dominance import CASES, excess_error, fits
from bench.optimum import dominates

ENGEL_SLOPES = {0.05: 0.34336, 0.1: 0.40177, 0.25: 0.47410, 0.5: 0.56018}
ENGEL_SLOPES |= {0.75: 0.64401, 0.9: 0.68630, 0.95: 0.70907}
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(25, 2))
Y = np.exp(X.sum(axis=1) / 2)
QUADRATIC = js.ResponseSurface(2)
CRITERIA = [js.FSD(), js.ICX(), js.AVaR(0.8)]


def test_engels_published_slopes(data):
    income, food = np.loadtxt(data / "engel" / "engel.csv", delimiter=",", skiprows=1).T
    for level, slope in ENGEL_SLOPES.items():
        line = js.fit(js.Conservative(js.ResponseSurface(1), js.AVaR(level)), income, food)
        assert round(float(line(1.0) - line(0.0)), 5) == slope
        # The second step: the constant makes the errors' AVaR zero.
        assert js.AVaR(level)(food - line(income)) == pytest.approx(0, abs=1e-8)


@pytest.mark.parametrize("order", ["FSD", "ICX"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0]}-{case[2]}")
def test_dominance_is_exact_and_near_the_optimum(order, case):
    """On a third of the designs of bench/dominance.py."""
    _, problem, runs, degree, designs = case
    excess = []
    for x, y, surrogate in fits(order, problem, runs, degree, range(designs // 3)):
        assert dominates(order, np.asarray(surrogate(x)), y)
        assert js.certify(surrogate, x, y, getattr(js, order)()).holds
        if len(excess) < 7:
            excess.append(excess_error(order, x, y, surrogate, degree, starts=100))
    assert np.median(excess) < (0.02 if order == "FSD" else 0.001)
    assert np.max(excess) < (0.1 if order == "FSD" else 0.001)


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda each: each.label)
def test_random_weights_ties_and_scales(criterion):
    random = np.random.default_rng(1)
    for _ in range(60):
        x, weights = random.normal(size=(25, 2)), random.integers(0, 5, 25) ** 2
        y = np.round(np.exp(x.sum(axis=1)) + random.normal(size=25))
        y = y * 10 ** random.uniform(-9, 9) + random.choice([0, 1e3])
        safe = js.fit(js.Conservative(QUADRATIC, criterion), x, y, weights)
        assert js.certify(safe, x, y, criterion, weights).holds
        if not isinstance(criterion, js.AVaR):
            assert dominates(criterion.label, np.repeat(safe(x), weights), np.repeat(y, weights))
            plain = js.fit(QUADRATIC, x, y, weights)
            repaired = plain(x) - js.certify(plain, x, y, criterion, weights).margin
            rounding = 1e-12 * np.abs(y).max() * np.sqrt(weights.sum())
            errors = [np.sqrt(weights @ (g - y) ** 2) for g in (safe(x), repaired)]
            assert errors[0] <= errors[1] * (1 + 1e-6) + rounding


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda each: each.label)
def test_an_interpolant_is_judged_on_held_out_predictions(criterion):
    model = js.RBF("cubic", smoothing=0)
    safe = js.fit(js.Conservative(model, criterion), X, Y)
    held_out = Y - js.cross_validate(model, X, Y, folds=10).errors
    assert safe.shift > 0.01 * Y.std()
    assert js.certify(lambda x: x[:, 0], held_out + safe.shift, Y, criterion).holds
    assert js.certify(safe, X, Y, criterion).holds


def test_a_polynomial_with_no_spare_run_is_refused():
    with pytest.raises(ValueError, match="6 usable runs and needs at least 7"):
        js.fit(js.Conservative(QUADRATIC, js.AVaR(0.5)), X[:6], Y[:6])


def test_several_outputs_and_levels():
    y, levels = np.c_[Y, np.r_[np.nan, -Y[1:]]], np.array([0.0, 0.5, 0.99])
    safe = js.fit(js.Conservative(QUADRATIC, js.ICX()), X, y)
    assert js.certify(safe, X, y, js.ICX()).holds.tolist() == [True, True]
    swept = jax.vmap(lambda p: js.fit(js.Conservative(QUADRATIC, js.AVaR(p)), X, Y)(X))(levels)
    for level, predictions in zip(levels, swept, strict=True):
        assert js.AVaR(level)(predictions) >= js.AVaR(level)(Y)


def test_least_squares_fails_the_certificate():
    plain = js.fit(QUADRATIC, X, Y)
    certificate = js.certify(plain, X, Y, js.FSD())
    assert not certificate.holds
    assert certificate.margin == pytest.approx(np.min(np.sort(plain(X)) - np.sort(Y)))
    with pytest.raises(ValueError, match="shape"):
        js.certify(plain, X, np.c_[Y, Y], js.FSD())
