import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats
from scipy.optimize import minimize_scalar

import jsurr as js

SIGMA = 0.5
LAW = stats.lognorm(SIGMA)
NORMAL = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000)
LOGNORMAL = np.exp(SIGMA * NORMAL)
RANDOM = np.random.default_rng(0)
VALUES, WEIGHTS = RANDOM.normal(size=15), RANDOM.random(15)


def lognormal_avar(level, sign=1):
    return LAW.mean() * stats.norm.cdf(sign * SIGMA - stats.norm.ppf(level)) / (1 - level)


CLOSED_FORMS = [
    (js.Mean(), LAW.mean()),
    (js.MeanStd(2), LAW.mean() + 2 * LAW.std()),
    (js.MeanStd(2, tail="lower"), LAW.mean() - 2 * LAW.std()),
    (js.MeanVariance(3), LAW.mean() + 3 * LAW.var()),
    (js.Quantile(0.9), LAW.ppf(0.9)),
    (js.Quantile(0.9, tail="lower"), LAW.ppf(0.1)),
    (js.AVaR(0.9), lognormal_avar(0.9)),
    (js.AVaR(0.9, tail="lower"), lognormal_avar(0.9, -1)),
    (js.Entropic(2, tail="lower"), -2 * np.log(LAW.expect(lambda y: np.exp(-y / 2)))),
    (js.FailureProbability(2), LAW.sf(2)),
    (js.FailureProbability(0.5, tail="lower"), LAW.cdf(0.5)),
    (js.BufferedFailureProbability(lognormal_avar(0.9)), 0.1),
    (js.BufferedFailureProbability(lognormal_avar(0.8, -1), tail="lower"), 0.2),
]


@pytest.mark.parametrize(("measure", "exact"), CLOSED_FORMS, ids=[m.label for m, _ in CLOSED_FORMS])
def test_the_lognormals_closed_forms(measure, exact):
    assert float(measure(LOGNORMAL)) == pytest.approx(exact, rel=2e-4, abs=2e-4)


SMOOTHED = [
    js.Quantile(0.7).smoothed(),
    js.Quantile(0.7, tail="lower").smoothed(0.3),
    js.FailureProbability(0.4).smoothed(),
    js.FailureProbability(0.4, tail="lower").smoothed(0.3),
]
KINKED = js.Quadrangle(regret=lambda z: jnp.maximum(z, 0) / 0.3)
EXPONENTIAL = js.Quadrangle(utility=lambda z: 0.7 * (1 - jnp.exp(-z / 0.7)))
OTHERS = [js.MeanStd(1), js.Entropic(0.5), js.BufferedFailureProbability(0.6), js.Quantile(0.6)]


@pytest.mark.parametrize(
    "measure", [*SMOOTHED, *OTHERS, KINKED, EXPONENTIAL, KINKED.statistic, EXPONENTIAL.statistic]
)
def test_gradients_masks_and_batches(measure):
    nudge = 1e-6 * np.random.default_rng(1).normal(size=(2, 15))
    nudged = np.array([VALUES, WEIGHTS])[:, None] + np.stack([nudge, -nudge], axis=1)
    above, below = jax.vmap(lambda *sample: measure(*sample))(*nudged)
    gradient = jax.jit(jax.grad(lambda *sample: measure(*sample), (0, 1)))(VALUES, WEIGHTS)
    assert np.vdot(gradient, nudge) == pytest.approx(float(above - below) / 2, rel=1e-5)
    assert np.abs(gradient[0]).sum() > 0.05
    masked = measure(np.r_[np.inf, VALUES[1:]], np.r_[0, WEIGHTS[1:]])
    assert float(masked) == pytest.approx(float(measure(VALUES[1:], WEIGHTS[1:])))


def test_smoothed_forms_have_the_slopes_of_the_distribution():
    def slope(measure):
        return float(jax.grad(lambda scale: measure.smoothed()(scale * LOGNORMAL))(1.0))

    assert slope(js.FailureProbability(2)) == pytest.approx(2 * LAW.pdf(2), rel=1e-3)
    assert slope(js.Quantile(0.9, tail="lower")) == pytest.approx(LAW.ppf(0.1), rel=5e-3)


def test_the_entropic_measure_at_any_scale():
    assert float(js.Entropic(2)(NORMAL)) == pytest.approx(1 / 4, rel=1e-3)
    assert float(js.Entropic(1e-9)(VALUES)) == pytest.approx(VALUES.max())
    assert float(js.Entropic(1e15)(VALUES)) == pytest.approx(VALUES.mean())


@pytest.mark.parametrize(
    ("own", "built_in"), [(KINKED, js.AVaR(0.7)), (EXPONENTIAL, js.Entropic(0.7))]
)
def test_a_users_regret_gives_the_known_quadrangle(own, built_in):
    for corner in ("__call__", "error", "statistic", "deviation", "regret"):
        found, expected = (getattr(each, corner)(VALUES, WEIGHTS) for each in (own, built_in))
        assert float(found) == pytest.approx(float(expected), rel=1e-12)


@pytest.mark.parametrize(
    "measure", [js.MeanStd(2), js.MeanVariance(2), js.AVaR(0.7, tail="lower"), js.Entropic(0.7)]
)
def test_the_statistic_leaves_the_least_error(measure):
    best = minimize_scalar(lambda c: float(measure.error(VALUES - c, WEIGHTS)), tol=1e-12)
    assert float(measure.statistic(VALUES, WEIGHTS)) == pytest.approx(best.x, abs=1e-6)
    assert float(measure.deviation(VALUES, WEIGHTS)) == pytest.approx(best.fun)
    beyond = measure(VALUES, WEIGHTS) - js.Mean()(VALUES, WEIGHTS)
    assert measure.sign * float(beyond) == pytest.approx(best.fun)


def test_the_edges_of_a_sample():
    tenths = np.arange(1, 11)
    assert [js.Quantile(k / 10)(tenths) for k in range(10)] == [1, *range(1, 10)]
    buffered = [float(js.BufferedFailureProbability(limit)(tenths)) for limit in (5, 10, 10.1)]
    assert buffered == pytest.approx([1, 0.1, 0])
    assert np.isnan(jax.jit(js.FailureProbability(0))(np.array([1.0, np.nan])))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: js.Quadrangle(regret=lambda z: z**2), r"v\(z\) >= z"),
        (lambda: js.Quadrangle(utility=jnp.exp), r"u\(0\) = 0"),
        (lambda: js.Quadrangle(), "one function"),
        (lambda: js.AVaR(0.9, tail="left"), "'upper', 'lower'"),
        (lambda: js.FSD(above=1), "below 1"),
        (lambda: js.Entropic(0), "positive"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(ValueError, match=message):
        make()
