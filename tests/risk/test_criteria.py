import jax
import numpy as np
import pytest
from scipy import stats

import jsurr as js
from jsurr.risk.names import parse_criterion


def test_avar_of_one_to_ten():
    values = np.arange(1, 11)
    assert js.AVaR(0.9)(values) == pytest.approx(10, rel=1e-15)
    assert js.AVaR(0.85)(values) == pytest.approx((10 + 0.5 * 9) / 1.5)
    assert js.AVaR(0)(values) == pytest.approx(5.5)
    np.testing.assert_allclose(js.AVaR(0.8)(np.c_[values, -values]), [9.5, -1.5])


@pytest.mark.parametrize("seed", range(10))
def test_avar_is_rockafellar_and_uryasevs_minimum(seed):
    random = np.random.default_rng(seed)
    values, weights, level = random.integers(0, 6, 12), random.random(12), random.random()
    weights[0] = 0
    shares = weights / weights.sum()
    exact = min(t + shares @ np.maximum(values - t, 0) / (1 - level) for t in values)
    assert js.AVaR(level)(np.r_[np.nan, values[1:]], weights) == pytest.approx(exact)


def test_avar_of_a_normal_and_its_transforms():
    values, levels = stats.norm.ppf((np.arange(20000) + 0.5) / 20000), np.array([0.5, 0.9])
    found = jax.vmap(lambda level: js.AVaR(level)(values))(levels)
    np.testing.assert_allclose(found, stats.norm.pdf(stats.norm.ppf(levels)) / (1 - levels), 1e-4)
    np.testing.assert_allclose(jax.grad(js.AVaR(0.5))(np.array([4.0, 1, 3, 2])), [0.5, 0, 0.5, 0])


@pytest.mark.parametrize("criterion", [js.FSD(), js.ICX(), js.AVaR(0.9)], ids=lambda c: c.label)
def test_the_data_is_conservative_for_itself_and_a_hair_less_is_not(criterion):
    for y in np.random.default_rng(1).lognormal(size=(20, 37)):
        assert js.certify(lambda x: x[:, 0], y[::-1], y, criterion).holds
        assert not js.certify(lambda x: x[:, 0], y[::-1] - 1e-13, y, criterion).holds


def test_criteria_by_name():
    assert parse_criterion(" FSD") == js.FSD()
    assert parse_criterion("avar:0.95") == js.AVaR(0.95)
    for text in ("avar", "avar:high", "ssd", "fsd:1"):
        with pytest.raises(ValueError, match="Use fsd, icx or avar"):
            parse_criterion(text)
    with pytest.raises(ValueError, match="below 1"):
        parse_criterion("avar:90")


def test_a_measure_names_a_bad_value():
    with pytest.raises(ValueError, match="nan in row 1"):
        js.AVaR(0.5)([1, np.nan])


CRITERIA = [
    js.AVaR(0.9),
    js.Quantile(0.8, tail="lower"),
    js.MeanVariance(50.0),
    js.FailureProbability(900.0),
    js.BufferedFailureProbability(3000.0),
    js.FSD(tail="lower"),
    js.ICX(),
]


def test_a_margin_is_the_difference_of_the_measures_whatever_the_weights_sum_to():
    predictions, y = np.random.default_rng(0).normal(size=(2, 20, 3))
    expected = np.sort(predictions, 0)[-2:].mean(0) - np.sort(y, 0)[-2:].mean(0)
    for weights in (None, np.ones(20), np.full(20, 1e-3)):
        np.testing.assert_allclose(js.AVaR(0.9).margin(predictions, y, weights), expected)
    with pytest.raises(ValueError, match="y has nan in row 1"):
        js.FSD().margin([1, 2], [1, np.nan])


@pytest.mark.parametrize("criterion", CRITERIA, ids=lambda c: c.label)
def test_a_move_by_exactly_the_margin_holds_and_a_little_more_does_not(criterion):
    random = np.random.default_rng(2)
    for _ in range(40):
        y, weights = 1e3 * random.lognormal(size=37), random.integers(1, 5, 37)
        predictions = y + random.normal(size=37)
        margin = js.certify(lambda x: x[:, 0], predictions, y, criterion, weights).margin
        assert criterion.margin(predictions, y, weights) == pytest.approx(float(margin), rel=1e-9)
        moved = predictions - criterion.sign * margin
        assert js.certify(lambda x: x[:, 0], moved, y, criterion, weights).holds
        further = moved - criterion.sign * 1e-5
        assert not js.certify(lambda x: x[:, 0], further, y, criterion, weights).holds
