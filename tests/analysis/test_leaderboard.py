import numpy as np
import pytest

import jsurr as js

RANDOM = np.random.default_rng(0)
X = RANDOM.random(20)
Y = X**2 + 0.02 * RANDOM.normal(size=20)
MODELS = [js.ResponseSurface(degree) for degree in (30, 0, 2)]


def test_each_output_has_its_own_best_and_failures_come_last():
    curved, flat = js.leaderboard(MODELS, X, np.c_[Y, (-1) ** np.argsort(np.argsort(X))], folds=5)
    assert [rank.model.degree for rank in curved.ranks] == [2, 0, 30]
    assert flat.best.degree == 0
    expected = js.cross_validate(MODELS[2], X, Y, folds=5).rmse
    assert f"{expected:.4g}" in str(curved).splitlines()[1]
    assert "failed: it has 16 usable runs" in str(curved).splitlines()[3]
    with pytest.raises(js.FitError, match="Every model"):
        js.leaderboard(MODELS[:1], X, Y, folds=5)


def test_the_figures_follow_from_refits():
    weights = np.where(Y.max() == Y, 0.5, 1.0) * (np.arange(20) > 0)
    cv, shares = js.cross_validate(js.Kriging(), X, Y, weights), weights / weights.sum()
    refits = [js.fit(js.Kriging(), X, Y, weights * (np.arange(20) != row)) for row in range(20)]
    errors = Y - [each(x) for each, x in zip(refits, X, strict=True)]
    stds = np.sqrt([each.variance(x) for each, x in zip(refits, X, strict=True)])
    assert cv.coverage == pytest.approx(shares @ (np.abs(errors) < 1.96 * stds))
    assert cv.r2 == pytest.approx(1 - shares @ errors**2 / (shares @ (Y - shares @ Y) ** 2))
    top = np.argsort(np.where(weights > 0, -Y, np.inf))[:3]
    tail = np.array([0.5, 1, 0.35]) / 1.85
    assert cv.tail_bias == pytest.approx(tail @ errors[top], rel=1e-3)
    assert cv.tail_rmse == pytest.approx(np.sqrt(tail @ errors[top] ** 2), rel=1e-3)
    assert js.cross_validate(MODELS[2], X, Y).coverage is None
