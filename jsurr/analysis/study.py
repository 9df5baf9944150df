"""The main job: rank competing surrogates, blend them, and certify a conservative one."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jsurr.conservative.certificate import Certificate, as_criterion, certify
from jsurr.conservative.model import Conservative
from jsurr.core.arguments import Runs, as_runs
from jsurr.core.cross_validation import cross_validate_in_steps
from jsurr.core.fitting import fit
from jsurr.core.folds import Folds, affordable_folds
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate
from jsurr.ensemble.model import Ensemble
from jsurr.ensemble.weighting import press_weights
from jsurr.errors import JsurrError
from jsurr.models.kernel_runs import MAX_KERNEL_RUNS
from jsurr.models.kriging import Kriging
from jsurr.models.polynomials import PolynomialModel, ResponseSurface
from jsurr.models.rbf import RBF
from jsurr.risk.criterion import Criterion
from jsurr.risk.orders import FSD

LEAST_RUNS = 5
# With fewer runs a term, a polynomial's refits nearly interpolate and its errors explode.
RUNS_PER_TERM = 1.1
# Bounds the cost of the conservative fit, which solves about a hundred programmes in the terms.
MOST_TERMS = 500


class Entry(NamedTuple):
    model: Model
    rmse: float  # of the held-out errors; NaN if the model failed
    weight: float  # in the ensemble
    remark: str | None


@dataclasses.dataclass(frozen=True)
class Study:
    runs: int
    failed_runs: int
    spread: float  # the standard deviation of y
    folds: int | None  # None is leave-one-out
    leaderboard: list[Entry]  # best first
    ensemble: Ensemble  # fitting it gives the leaderboard's weights
    ensemble_rmse: float
    conservative: Conservative
    surrogate: Surrogate  # the conservative one
    certificate: Certificate
    conservative_bias: float  # the mean of prediction minus y, on the runs
    conservative_rmse: float  # on the runs


def study(
    x: Any,
    y: Any,
    criterion: Criterion | None = None,
    *,
    progress: Callable[[str, float], None] = lambda task, share: None,
) -> Study:
    """What ``jsurr fit`` does for one output. ``criterion`` is FSD by default.

    ``progress`` is called with the task in hand and the share of the whole job that is done.
    """
    criterion = FSD() if criterion is None else as_criterion(criterion)
    x, y, _ = as_runs(x, y, None)
    if y.ndim != 1:
        raise JsurrError(f"y has shape {y.shape}. A study takes one output, of shape (runs,).")
    failed = np.isnan(y)
    x, y = x[~failed], y[~failed]
    _require_enough_runs(x, int(failed.sum()))

    models, folds = portfolio(*x.shape), affordable_folds(len(y))
    runs, plan = Runs(x, y, np.ones(len(y))), Folds.of(len(y), folds)
    validations = []
    for index, model in enumerate(models):

        def report(share: float, model: Model = model, index: int = index) -> None:
            progress(model.label, (index + share) / (len(models) + 1))

        report(0.0)
        validations.append(cross_validate_in_steps(model, runs, plan, report))

    rmse = np.array([each.rmse for each in validations])
    if np.isnan(rmse).all():
        validations[0].diagnostics.raise_failure("Every model")
    # One exploding member would inflate the mean error, and so flatten all the PRESS weights.
    blended = rmse <= max(np.std(y), 2 * np.nanmin(rmse))
    errors = np.where(blended[:, None], np.array([each.errors for each in validations]), 0.0)
    weights, ensemble_rmse = _blend(errors, blended, plan)
    leaderboard = []
    for i in np.argsort(rmse):
        remark = None if blended[i] else validations[i].diagnostics.reason()
        if not blended[i] and remark is None:
            remark = "it predicts worse than the mean of the runs"
        leaderboard.append(Entry(models[i], float(rmse[i]), float(np.asarray(weights)[i]), remark))

    best = next(each.model for each in leaderboard if isinstance(each.model, PolynomialModel))
    conservative = Conservative(best, criterion)
    progress(conservative.label, len(models) / (len(models) + 1))
    surrogate = fit(conservative, x, y)
    excess = np.asarray(surrogate(x)) - y
    return Study(
        runs=len(y),
        failed_runs=int(failed.sum()),
        spread=float(np.std(y - y[0])),
        folds=folds,
        leaderboard=leaderboard,
        ensemble=Ensemble([each.model for each in leaderboard if each.remark is None]),
        ensemble_rmse=float(ensemble_rmse),
        conservative=conservative,
        surrogate=surrogate,
        certificate=certify(surrogate, x, y, criterion),
        conservative_bias=float(np.mean(excess)),
        conservative_rmse=float(np.sqrt(np.mean(excess**2))),
    )


def portfolio(runs: int, dimension: int) -> list[Model]:
    models: list[Model] = [ResponseSurface(1)]
    for degree in (2, 3):
        if math.comb(dimension + degree, degree) <= min(MOST_TERMS, (runs - 2) / RUNS_PER_TERM):
            models.append(ResponseSurface(degree))
    if runs <= MAX_KERNEL_RUNS:
        models += [RBF("cubic"), Kriging("gaussian"), Kriging("matern52")]
    return models


def _require_enough_runs(x: np.ndarray, failed: int) -> None:
    varying = int(np.any(x != x[:1], axis=0).sum())
    # A plane needs one run more than its inputs; then one is held out, and one is spare.
    needed = max(LEAST_RUNS, varying + 3)
    if len(x) < needed:
        others = f" ({failed} more failed)" if failed else ""
        raise JsurrError(
            f"too few runs: {len(x)}{others}, where {x.shape[1]} inputs need at least {needed}. "
            "Add runs, or leave out inputs."
        )
    if not varying:
        raise JsurrError("no input varies from run to run, so there is nothing to fit.")


@jax.jit
def _blend(errors: Any, usable: Any, folds: Folds) -> tuple[jax.Array, jax.Array]:
    """The PRESS weights, and the blend's error when each fold is weighted without its own runs."""
    squares = errors.T**2
    fold_of_row = folds.fold_of_row(jnp.ones(len(squares), bool))
    own = jax.ops.segment_sum(squares, fold_of_row, folds.count)[fold_of_row]
    others = jnp.maximum(jnp.sum(squares, axis=0, keepdims=True) - own, 0.0)
    row_weights = jax.vmap(press_weights, (0, None))(jnp.sqrt(others), usable)
    blend_errors = jnp.sum(row_weights * errors.T, axis=1)
    weights = press_weights(jnp.sqrt(jnp.mean(squares, axis=0)), usable)
    return weights, jnp.sqrt(jnp.mean(blend_errors**2))
