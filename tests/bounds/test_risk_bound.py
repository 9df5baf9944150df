import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jsurr as js

TRUSS = js.problems.truss
PCE, TRUTH = js.PCE(TRUSS.inputs), TRUSS.reference
PAIR = js.Inputs({"a": js.Normal(0, 1), "b": js.Normal(0, 1)})
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 2))
CORNERS = 4 * np.sign(X) + X / 10


def smooth(x):
    return 10 + x[:, 0] + np.sin(x[:, 1])


def bound(x, y, level=0.9, **settings):
    return js.estimate_risk(js.PCE(PAIR), x, y, PAIR, js.AVaR(level), **settings)


def truss_runs(seed):
    x = js.latin_hypercube(TRUSS.inputs, 80, key=jax.random.key(seed), optimise=False)
    return x, TRUSS(x)


def test_on_the_truss_the_bounds_hold_and_are_close():
    measures = [js.AVaR(0.9), js.Quantile(0.9), js.Mean(), js.FailureProbability(0.093972)]
    truths = np.array([TRUTH.avar[0.9], TRUTH.quantile[0.9], TRUTH.mean, 0.1])
    found = [js.estimate_risk(PCE, *truss_runs(seed), TRUSS.inputs, measures) for seed in range(40)]
    ratios = np.array([[risk.upper for risk in each] for each in found]) / truths
    assert np.all(np.sum(ratios < 1, axis=0) <= 2)
    assert np.all(np.median(ratios, axis=0) < [1.03, 1.04, 1.02, 1.8])
    for risk in found[0]:
        parts = risk.surrogate_error + risk.model_selection + risk.sampling_error
        assert risk.estimate + parts == pytest.approx(risk.upper)
        assert (risk.reason, risk.model_selection, risk.from_rows) == (None, 0, False)


def test_a_polynomial_on_a_lognormal_output_is_bounded_or_refused():
    truth = js.problems.exponential(2).reference.avar[0.9]
    designs = np.random.default_rng(1).normal(size=(60, 80, 2))
    assert sum(bound(x, np.exp(x.sum(axis=1))).upper < truth for x in designs) <= 3


def test_a_design_over_a_wider_box_reaches_further_into_the_tail():
    x, sample = np.random.default_rng(2).uniform(-4, 4, (80, 2)), RANDOM.normal(size=(10**6, 2))
    truth = np.sort(smooth(sample))[-5000:].mean()
    assert truth < bound(x, smooth(x), 0.995).upper < 1.3 * truth
    assert np.isinf(bound(X, smooth(X), 0.999).upper)


def test_a_wide_box_that_holds_no_ordinary_outcome_gives_no_bound():
    inputs = js.Inputs({f"x{j}": js.LogNormal(1, 0.5) for j in range(10)})
    x = np.random.default_rng(4).uniform(0, 5, (400, 10))
    x = x[x.sum(axis=1) > 16][:300]
    risk = js.estimate_risk(js.PCE(inputs, 1), x, np.log(x.sum(axis=1)), inputs, js.Mean())
    assert "every one is harsher" in risk.reason


def three_highest_failed():
    return X, np.where(smooth(X) >= np.sort(smooth(X))[-3], np.nan, smooth(X))


@pytest.mark.parametrize(
    ("x", "y", "level", "reason"),
    [
        (X, smooth(X), 0.9999, "too far in the tail"),
        (X, np.exp(2 * X[:, 0]), 0.9, "heavy tail"),
        (X, RANDOM.normal(size=80), 0.9, "little better than the mean"),
        (X, np.ones(80), 0.9, "the same output"),
        (*three_highest_failed(), 0.9, "failed runs cluster .* \\(3 of the 3\\)"),
        (X * [1, 0.3], smooth(X * [1, 0.3]), 0.9, 'a range of "b" that holds'),
        (CORNERS, smooth(CORNERS), 0.9, "holds 100% of its probability has no run"),
        (X[:, [0, 0]] + X / 50, smooth(X[:, [0, 0]]), 0.9, "further from any run"),
    ],
)
def test_refusals(x, y, level, reason):
    risk = bound(x, y, level)
    assert risk.upper == np.inf
    assert np.isfinite(risk.estimate)
    assert risk.reason in str(risk)
    assert re.search(reason, risk.reason)


def test_runs_that_fail_at_random_count_as_absent():
    failed = np.arange(80) % 10 == 0
    masked = bound(X, smooth(X), weights=~failed)
    assert bound(X, np.where(failed, np.nan, smooth(X))).upper == masked.upper < np.inf


def test_pasting_the_runs_twice_does_not_tighten_the_bound():
    once = bound(X, smooth(X), weights=np.arange(80) < 40)
    twice = np.vstack([X[:40], X[:40]])
    assert bound(twice, smooth(twice)).upper == pytest.approx(once.upper)


def test_more_confidence_costs_more_and_then_needs_more_runs():
    uppers = [bound(X, smooth(X), confidence=each).upper for each in (0.8, 0.95, 0.99, 1 - 1e-12)]
    assert uppers[0] < uppers[1] < uppers[2] < uppers[3] == np.inf


def test_units_do_not_matter_and_a_lower_tail_mirrors_the_upper():
    plain = bound(X, smooth(X)).upper
    assert bound(X, 1e-9 * smooth(X)).upper == pytest.approx(1e-9 * plain)
    assert bound(X, smooth(X) + 1e6).upper - 1e6 == pytest.approx(plain)
    outputs = -np.c_[smooth(X), np.ones(80)]
    lower = js.estimate_risk(js.PCE(PAIR), X, outputs, PAIR, js.AVaR(0.9, tail="lower"))
    np.testing.assert_allclose(lower.upper, [-plain, -np.inf])
    assert [reason is None for reason in lower.reason] == [True, False]


def test_it_compiles_and_differentiates():
    upper, slopes = jax.jit(jax.value_and_grad(lambda y: bound(X, y).upper))(smooth(X))
    assert upper == pytest.approx(bound(X, smooth(X)).upper)
    # Shifting y shifts the bound, and scaling y scales it.
    assert (slopes.sum(), slopes @ smooth(X)) == pytest.approx((1, float(upper)))


def test_a_tuned_model_pays_for_its_selection_and_calibrated_carries_the_same_margin():
    model, y = js.SparsePCE(PAIR, max_terms=5), smooth(X)
    risk = js.estimate_risk(model, X, y, PAIR, js.AVaR(0.9))
    surrogate = js.fit(js.Calibrated(model, js.AVaR(0.9)), X, y)
    assert risk.model_selection > 0
    # The estimate holds a little of the margin already, as noise.
    assert 0 <= 1 - (risk.surrogate_error + risk.model_selection) / surrogate.shift < 1e-4


def test_an_infinite_average_gets_no_bound():
    inputs, x = js.Inputs({"gap": js.Uniform(0, 1)}), (np.arange(80) + 0.5) / 80
    law = js.Parametric(lambda p, x: p / x[0] ** 2, jnp.ones(()))
    assert "does not settle" in js.estimate_risk(law, x, x**-2, inputs, js.AVaR(0.9)).reason


def test_with_no_distribution_the_rows_are_the_sample():
    designs = np.random.default_rng(3).normal(size=(100, 80, 2))
    risks = [js.estimate_risk(js.PCE(PAIR), x, x[:, 0], None, js.AVaR(0.9)) for x in designs]
    assert risks[0].estimate == pytest.approx(np.sort(designs[0, :, 0])[-8:].mean())
    assert risks[0].from_rows
    assert "rows count as a random sample" in str(risks[0])
    uppers = np.array([risk.upper for risk in risks])
    assert np.sum(uppers < 1.75498) <= 5
    assert np.median(uppers) < 3.2
    assert (
        "cluster"
        in js.estimate_risk(js.PCE(PAIR), *three_highest_failed(), None, js.AVaR(0.9)).reason
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"measure": js.FSD()}, "Runs cannot bound FSD"),
        ({"measure": js.MeanStd(2.0)}, "Runs cannot bound MeanStd"),
        ({"measure": "avar:0.9"}, "such as js.AVaR"),
        ({"confidence": 95}, "below 1, not 95"),
        ({"inputs": TRUSS.inputs}, "2 columns, but there are 10 inputs"),
        ({"key": 3}, "jax.random.key"),
        ({"samples": 10**9}, "at most 4,194,304"),
    ],
)
def test_bad_arguments(changes, message):
    arguments = {"inputs": PAIR, "measure": js.AVaR(0.9)} | changes
    with pytest.raises(ValueError, match=message):
        js.estimate_risk(js.PCE(PAIR), X, smooth(X), **arguments)
