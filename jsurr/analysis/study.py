"""The standard comparison: rank a portfolio that suits the runs, and blend it."""

import dataclasses
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jsurr.analysis.leaderboard import ranked
from jsurr.core.cross_validation import validate
from jsurr.core.display import Listing, wrap
from jsurr.core.model import Model
from jsurr.core.padding import padded_size
from jsurr.data.arguments import as_runs
from jsurr.data.families import families
from jsurr.data.folds import Folds, affordable_folds, as_groups
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.models.ensemble.auto import MOST_EXACT_RUNS
from jsurr.models.ensemble.model import Ensemble
from jsurr.models.ensemble.weighting import press_weights
from jsurr.models.gp.inducing import Inducing
from jsurr.models.gp.kriging import Kriging
from jsurr.models.polynomial.least_squares import PolynomialModel, ResponseSurface
from jsurr.models.rbf import RBF
from jsurr.runtime.compiling import compiled
from jsurr.runtime.mapping import reporting

Progress = Callable[[str, float], None]
LEAST_RUNS = 5
# With fewer runs a term, a polynomial's refits nearly interpolate and its errors explode.
RUNS_PER_TERM = 1.1
# Bounds the cost of the conservative fit, which solves about a hundred programmes in the terms.
MOST_TERMS = 500


def quietly(task: str, share: float) -> None:
    """The ``progress`` that shows nothing."""


@dataclasses.dataclass(frozen=True)
class Entry:
    model: str  # its label
    rmse: float | None  # of the held-out errors; None if the model failed
    weight: float  # in the ensemble
    remark: str | None  # why it is not in the ensemble


@dataclasses.dataclass(frozen=True, repr=False)
class Study:
    """The ``leaderboard`` of the standard models, and their blend. It prints as a table."""

    runs: int
    dimension: int
    spread: float  # the standard deviation of y
    folds: int | None  # None is leave-one-out
    leaderboard: tuple[Entry, ...]  # best first
    ensemble_rmse: float

    def _usable(self) -> list[tuple[Model, Entry]]:
        models = {model.label: model for model in portfolio(self.runs, self.dimension)}
        return [(models[entry.model], entry) for entry in self.leaderboard]

    @property
    def ensemble(self) -> Ensemble:
        """Fitting it gives the leaderboard's weights, unless runs were held out together."""
        return Ensemble([model for model, entry in self._usable() if entry.remark is None])

    @property
    def best_polynomial(self) -> Model:
        return next(model for model, _ in self._usable() if isinstance(model, PolynomialModel))

    @property
    def method(self) -> str:
        folds = "leave-one-out" if self.folds is None else f"{self.folds}-fold"
        return f"Leaderboard, by {folds} error. Each model is retuned in every fold."

    @property
    def listing(self) -> Listing:
        def figures(rmse: float | None) -> tuple[str, str]:
            return ("-", "-") if rmse is None else (f"{rmse:.4g}", as_share(rmse, self.spread))

        rows = [
            (each.model, *figures(each.rmse), f"{each.weight:.3f}") for each in self.leaderboard
        ]
        rows.append(("Ensemble (PRESS weights)", *figures(self.ensemble_rmse), ""))
        return Listing(("model", "RMSE", "of std", "ensemble weight"), rows)

    @property
    def notes(self) -> list[str]:
        return [f"{e.model} is not blended: {e.remark}." for e in self.leaderboard if e.remark]

    def __repr__(self) -> str:
        return "\n".join([self.method, str(self.listing), *map(wrap, self.notes)])


def as_share(value: float, spread: float) -> str:
    return f"{value / spread:.2%}" if spread > 0 else "-"


def study(x: Any, y: Any, *, groups: Any = None, progress: Progress = quietly) -> Study:
    """The leaderboard of ``jsurr fit``, for one output.

    Runs that share a label in ``groups`` are held out together; None finds their ``families``.
    ``progress`` is called with the task in hand and the share of the whole job that is done.
    """
    x, y, *_ = as_runs(x, y, None)
    if y.ndim != 1:
        raise JsurrError(f"y has shape {y.shape}. A study takes one output, of shape (runs,).")
    failed, groups = np.isnan(y), as_groups(families(x) if groups is None else groups, len(y))
    x, y, groups = x[~failed], y[~failed], np.asarray(groups)[~failed]
    require_enough_runs(x, int(failed.sum()))
    models, folds, units = portfolio(*x.shape), affordable_folds(len(y)), len(set(groups))
    folds, groups = folds and min(folds, units), None if units == len(y) else groups
    runs, validations = Runs(x, y, np.ones(len(y)), groups), []
    for index, model in enumerate(models):

        def report(share: float, model: Model = model, index: int = index) -> None:
            progress(model.label, (index + share) / len(models))

        with reporting(report):
            validations.append(validate(model, runs, folds))

    rmse, order = np.array([each.rmse for each in validations]), ranked(models, validations)

    # One exploding member would inflate the mean error, and so flatten all the PRESS weights.
    blended = rmse <= max(np.std(y), 2 * np.nanmin(rmse))
    errors = np.where(blended[:, None], np.array([each.errors for each in validations]), 0.0)
    size = padded_size(len(y))
    errors, present = np.pad(errors, ((0, 0), (0, size - len(y)))), np.arange(size) < len(y)
    plan = Folds.of(size if groups is None else len(y), folds, groups)
    weights, ensemble_rmse = jax.device_get(_blend(errors, present, blended, plan))
    leaderboard = []
    for i in order:
        remark = None if blended[i] else validations[i].diagnostics.reason()
        if not blended[i] and remark is None:
            remark = "it predicts worse than the mean of the runs"
        error = None if np.isnan(rmse[i]) else float(rmse[i])
        leaderboard.append(Entry(models[i].label, error, float(weights[i]), remark))
    spread = float(np.std(y - y[0]))
    return Study(len(y), x.shape[1], spread, folds, tuple(leaderboard), float(ensemble_rmse))


def portfolio(runs: int, dimension: int) -> list[Model]:
    models: list[Model] = [ResponseSurface(1)]
    for degree in (2, 3):
        if math.comb(dimension + degree, degree) <= min(MOST_TERMS, (runs - 2) / RUNS_PER_TERM):
            models.append(ResponseSurface(degree))
    processes = [Kriging("gaussian"), Kriging("matern52")]
    models += [RBF("cubic"), *processes] if runs <= MOST_EXACT_RUNS else map(Inducing, processes)
    return models


def require_enough_runs(x: np.ndarray, failed: int) -> None:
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


@compiled(light=True)
def _blend(errors: Any, present: Any, usable: Any, folds: Folds) -> tuple[jax.Array, jax.Array]:
    """The PRESS weights, and the blend's error when each fold is weighted without its own runs."""
    squares = errors.T**2
    fold_of_row = folds.fold_of_row(present)
    own = jax.ops.segment_sum(squares, fold_of_row, folds.count)[fold_of_row]
    others = jnp.maximum(jnp.sum(squares, axis=0, keepdims=True) - own, 0.0)
    row_weights = jax.vmap(press_weights, (0, None))(jnp.sqrt(others), usable)
    blend_errors = jnp.sum(row_weights * errors.T, axis=1)
    weights = press_weights(jnp.sqrt(jnp.sum(squares, axis=0) / jnp.sum(present)), usable)
    return weights, jnp.sqrt(jnp.mean(blend_errors**2, where=present))
