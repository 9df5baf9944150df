import numpy as np
import pytest

import jsurr as js
from jsurr.analysis.study import portfolio

RANDOM = np.random.default_rng(0)
X = RANDOM.random((7, 1))
Y = np.exp(2 * X[:, 0]) + 0.05 * RANDOM.normal(size=7)


def test_weights_and_ensemble_error_follow_from_the_errors_and_failed_runs_are_left_out():
    result = js.study(np.vstack([X, [[0.5]]]), np.r_[Y, np.nan])
    assert (result.runs, result.folds) == (7, None)

    def press(errors):
        rmse = np.sqrt(np.mean(errors**2, axis=1))
        scores = 1 / (rmse + 0.05 * rmse.mean())
        return scores / scores.sum()

    errors = np.array([js.cross_validate(model, X, Y).errors for model in result.ensemble.members])
    blended = [entry.weight for entry in result.leaderboard if entry.remark is None]
    np.testing.assert_allclose(blended, press(errors), rtol=1e-4)
    held_out = [press(np.delete(errors, row, axis=1)) @ errors[:, row] for row in range(7)]
    assert result.ensemble_rmse == pytest.approx(np.sqrt(np.mean(np.square(held_out))), rel=1e-4)


def test_an_exploding_model_is_not_blended():
    x = np.array([[0.0], [0.01], [0.02], [0.03], [0.04], [0.05], [1.0]])
    worst = js.study(x, np.array([0, 1, 0, 1, 0, 1, 0.5])).leaderboard[-1]
    assert (worst.model, worst.weight) == ("ResponseSurface (degree 3)", 0)
    assert "worse than the mean" in worst.remark


def test_a_constant_output():
    result = js.study(X, np.full(7, 0.1))
    assert result.spread == 0
    assert sum(entry.weight for entry in result.leaderboard) == pytest.approx(1)


def test_the_portfolio_suits_the_size():
    assert js.ResponseSurface(2) not in portfolio(70, 10)
    assert list(map(type, portfolio(20_000, 2))) == [js.ResponseSurface] * 3 + [js.Inducing] * 2


def test_a_pasted_run_is_held_out_with_its_copy():
    once, twice = (
        {entry.model: entry.rmse for entry in js.study(X[rows], Y[rows]).leaderboard}
        for rows in (np.arange(7), np.arange(14) % 7)
    )
    assert twice["RBF (cubic)"] == pytest.approx(once["RBF (cubic)"])


def test_many_runs_take_k_folds_and_say_so(monkeypatch):
    monkeypatch.setattr("jsurr.data.folds.MAX_RUNS_FOR_LEAVE_ONE_OUT", 10)
    x = np.linspace(0, 1, 14)
    result = js.study(x, np.exp(x))
    expected = js.cross_validate(js.ResponseSurface(1), x, np.exp(x), folds=10).rmse
    assert result.leaderboard[-1].rmse == pytest.approx(expected)
    assert "10-fold" in str(result)
