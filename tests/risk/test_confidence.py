import jax
import numpy as np
import pytest
from scipy import stats

import jsurr as js
from jsurr.risk.confidence import average_bound, sample_bound

EQUAL = np.full(60, 1 / 60)


@pytest.mark.parametrize(("tail", "confidence"), [(0.1, 0.95), (0.5, 0.99), (1.0, 0.9)])
def test_the_average_bound_matches_a_simulation_of_the_slices(tail, confidence):
    random = np.random.default_rng(0)
    values = -np.sort(-random.lognormal(size=60))
    atoms = np.r_[1.5 * values[0], values]
    ends = np.minimum(np.cumsum(random.dirichlet(np.ones(61), 40_000), axis=1), tail)
    simulated = np.quantile(np.diff(ends, prepend=0) @ atoms / tail, confidence)
    found = average_bound(random.permutation(values), EQUAL, atoms[0], tail, confidence)
    assert 0.99 * simulated < found < 1.04 * simulated


@pytest.mark.parametrize("failures", [0, 3, 59])
def test_a_failure_probability_gets_clopper_and_pearsons_bound(failures):
    found = sample_bound(js.FailureProbability(59.5 - failures), np.arange(60.0), EQUAL, 0.95)
    assert found == pytest.approx(stats.beta.ppf(0.95, failures + 1, 60 - failures))


def test_a_quantile_follows_wilks_rule():
    """The largest of 59 runs bounds the 0.95 quantile at 95 %, and the second largest of 93."""
    for runs, expected in ((58, np.inf), (59, 0), (92, 0), (93, -1)):
        values, weights = -np.arange(100.0), (np.arange(100) < runs) / runs
        assert jax.jit(sample_bound)(js.Quantile(0.95), values, weights, 0.95) == expected


def test_the_buffered_bound_is_the_tail_whose_average_bound_is_the_limit():
    values = np.random.default_rng(1).normal(size=60)
    tail = float(jax.jit(sample_bound)(js.BufferedFailureProbability(1.5), values, EQUAL, 0.95))
    assert sample_bound(js.AVaR(1 - tail), values, EQUAL, 0.95) == pytest.approx(1.5)
