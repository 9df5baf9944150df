import numpy as np
import pytest
from scipy import stats

import jsurr as js

PAIR = js.Inputs({"a": js.Normal(0, 1), "b": js.Normal(0, 1)})
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 2))
# Noise that a quadratic cannot fit any of, and whose standard deviation it finds to be 0.5.
TERMS = np.c_[np.ones(80), X, X**2, X.prod(axis=1)]
RESIDUALS = (np.eye(80) - TERMS @ np.linalg.pinv(TERMS)) @ RANDOM.normal(size=80)
Y = X[:, 0] + 0.5 * RESIDUALS / np.sqrt(RESIDUALS @ RESIDUALS / (80 - 6))
STD = np.hypot(1, 0.5)


def risk_of(y, level, model=None):
    return js.estimate_risk(model or js.PCE(PAIR), X, y, PAIR, js.AVaR(level))


def tail_mean(distribution, level):
    return distribution.expect(lb=distribution.ppf(level), conditional=True)


@pytest.mark.parametrize("level", [0.9, 0.999])
def test_the_estimate_is_of_the_prediction_plus_its_noise(level):
    truth = tail_mean(stats.norm(0, STD), level)
    assert float(risk_of(Y, level).estimate) == pytest.approx(truth, rel=0.005)


def test_the_noise_is_on_the_scale_of_the_model():
    risk = risk_of(np.exp(Y / 2), 0.9, js.LogOutput(js.PCE(PAIR)))
    assert float(risk.estimate) == pytest.approx(tail_mean(stats.lognorm(STD / 2), 0.9), rel=0.005)


def test_the_bound_does_not_count_it_twice_and_exact_runs_get_none(monkeypatch):
    noisy, exact = risk_of(Y, 0.9), risk_of(X[:, 0], 0.9)
    parts = noisy.surrogate_error + noisy.model_selection + noisy.sampling_error
    assert float(noisy.estimate + parts) == pytest.approx(float(noisy.upper))
    monkeypatch.setattr("jsurr.bounds.risk_bound.with_noise", lambda *arguments: arguments[-1])
    assert risk_of(Y, 0.9).upper == noisy.upper
    assert float(risk_of(X[:, 0], 0.9).estimate) == pytest.approx(float(exact.estimate), rel=1e-12)
