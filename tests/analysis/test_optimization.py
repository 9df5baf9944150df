import numpy as np
import pytest
from scipy import stats

import jsurr as js
from jsurr.analysis.goals import Limit, parse_limit

INPUTS = js.Inputs({"a": js.Design(0, 2), "load": js.Normal(0, 1), "b": js.Design(0, 2)})
X = np.random.default_rng(0).uniform([0, -3.5, 0], [2, 3.5, 2], (60, 3))
DEPTH = stats.norm.pdf(stats.norm.ppf(0.9)) / 0.1
MODEL = js.ResponseSurface(2)


def simulate(x):
    a, load, b = x.T
    return np.c_[a**2 + b**2, 3 + load - a - 2 * b + 0.01 * np.sin(3 * load)]


def optimize(limit, minimize=None):
    minimize = minimize or js.RiskOf(js.Mean())
    return js.optimize(MODEL, X, simulate(X), INPUTS, minimize, [limit])


def test_the_optimum_is_safe_and_near_the_closed_form():
    best = optimize(js.RiskOf(js.AVaR(0.9), 1) <= 2)
    needed, (a, b) = 1 + DEPTH, best.design.values()
    assert needed - 0.006 < a + 2 * b < needed + 0.04
    assert (b, best.cost) == pytest.approx((2 * a, a**2 + b**2), rel=0.02)
    again = js.estimate_risk(MODEL, X, simulate(X)[:, 1], INPUTS, js.AVaR(0.9), design=best.design)
    assert again.upper == pytest.approx(best.risks[0].upper)
    assert again.upper <= 2


def test_a_known_cost_with_two_minima_and_a_buffered_limit():
    def cost(design):
        return -((design["a"] - 0.9) ** 2) + design["b"]

    best = optimize(js.RiskOf(js.BufferedFailureProbability(2.0), 1) <= 0.1, cost)
    assert list(best.design.values()) == pytest.approx([2, (DEPTH - 1) / 2], abs=0.02)


def test_the_least_risk_within_a_budget_and_with_none():
    risk = js.RiskOf(js.AVaR(0.9), 1)
    best = optimize(js.RiskOf(js.Mean()) <= 2.5, risk)
    assert list(best.design.values()) == pytest.approx([0.5**0.5, 2**0.5], abs=0.01)
    free = js.optimize(MODEL, X, simulate(X), INPUTS, risk)
    assert free.design == pytest.approx({"a": 2, "b": 2}, abs=0.01)


def test_an_infeasible_problem_gives_no_design():
    best = optimize(js.RiskOf(js.AVaR(0.9), 1) <= -2)
    assert (best.feasible, best.design) == (False, None)
    assert best.nearest == pytest.approx({"a": 2, "b": 2}, abs=0.01)
    assert "No design was found that meets the limits" in best.reason


def test_a_limit_that_the_runs_cannot_bound_gives_no_design():
    y = np.c_[simulate(X)[:, 0], np.random.default_rng(1).normal(size=60)]
    best = js.optimize(MODEL, X, y, INPUTS, js.RiskOf(js.Mean()), js.RiskOf(js.AVaR(0.9), 1) <= 9)
    assert best.design is None
    assert "has no bound" in best.reason


def test_the_design_keeps_away_from_where_runs_fail():
    y = np.where(X[:, 0] + X[:, 2] < 1.5 + 0.2 * X[:, 1], np.nan, simulate(X)[:, 0])

    def best(**settings):
        return js.optimize(MODEL, X, y, INPUTS, js.RiskOf(js.Mean()), **settings)

    found = best()
    assert found.no_result == pytest.approx(0.1, abs=0.005)
    assert 0.01 < stats.norm.sf(sum(found.design.values()), 1.5, 0.2) < 0.15
    assert "gives no result: " in repr(found)
    assert "likely to give a result" in best(max_no_result=1e-15).reason


def test_a_risk_needs_a_whole_design():
    for design, message in (
        (None, 'depends on the design variable "a"'),
        ({"a": 1, "B": 3}, "b must be from 0 to 2"),
        ({"a": 1, "load": 0}, 'no design variable "load"'),
    ):
        with pytest.raises(ValueError, match=message):
            js.estimate_risk(MODEL, X, simulate(X), INPUTS, js.Mean(), design=design)


def test_limits_as_people_type_them():
    def parse(text):
        return parse_limit(text, ["mass:dry", "life"], ["upper", "lower"])

    assert parse("mass:dry <= 1e3") == Limit(js.Mean(), 0, 1000)
    assert parse("Life : AVaR:0.9 >= 5") == Limit(js.AVaR(0.9, tail="lower"), 1, 5)
    assert parse("life:bpof:5<=0.25") == Limit(js.AVaR(0.75, tail="lower"), 1, 5)
    for text, message in (
        ("life:avar:0.9<=5", "a lower one with >="),
        ("life:pof:5<=0.1", "buffered failure probability"),
        ("life:avar:0.9", "not a limit"),
        ("lief>=5", 'Did you mean "life"'),
    ):
        with pytest.raises(ValueError, match=message):
            parse(text)
