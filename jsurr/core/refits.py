"""Refits that each leave out one fold. A fold is a weight vector, so one program serves all."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import audit, fit_output
from jsurr.core.model import HeldOut, Model
from jsurr.core.outputs import needs_of_fit
from jsurr.core.surrogate import Surrogate
from jsurr.data.folds import Folds
from jsurr.data.runs import Runs
from jsurr.runtime.compiling import compiled
from jsurr.runtime.mapping import map_items

# From here on, dropping a fold's rows saves a kernel model more than compiling again costs.
MANY_RUNS = 400


class _Tested(NamedTuple):
    rows: Int[Array, " largest"]  # padded with n, which indexes nothing
    predictions: Float[Array, " largest"]
    scores: Float[Array, " largest"] | None
    diagnostics: Diagnostics


def held_out(model: Model, runs: Runs, folds: Folds) -> HeldOut:
    """The pure cross-validation of one output. Errors are 0 where a row is absent."""
    closed = closed_form(model, runs) if folds.single_rows else None
    return closed or refit_folds(model, runs, folds)[0]


@compiled(light=True)
def closed_form(model: Model, runs: Runs) -> HeldOut | None:
    if (found := model.leave_one_out(*runs.filled())) is None:
        return None
    errors = jnp.where(runs.present, found.errors, 0.0)
    return HeldOut(errors, audit(found.diagnostics, errors, runs), found.scores)


@compiled(light=True, to_numpy=True)
def deal(folds: Folds, runs: Runs) -> Int[Array, " n"]:
    return folds.fold_of_row(runs.present)


def refit_folds(
    model: Model, runs: Runs, folds: Folds, keep: Callable[[Surrogate], Any] | None = None
) -> tuple[HeldOut, Any]:
    """The errors, and what ``keep`` takes from each refit."""
    fold_of_row, count = deal(folds, runs), len(runs.x)

    def refit_without(fold: Any, model: Model, runs: Runs, fold_of_row: Any) -> tuple[_Tested, Any]:
        withheld = fold_of_row == fold
        own = runs._replace(weights=runs.weights * ~withheld)
        # A failure's row numbers would then be wrong, so plain cross-validation keeps every row.
        # A small fold of families also loses a few more rows, which can only add to its errors.
        if keep and count >= MANY_RUNS:
            fitted_first = (withheld | (fold_of_row < 0)).argsort(stable=True)
            own = own.at_rows(fitted_first[: count - count // folds.count])
        refit = fit_output(model, own)
        return _test(refit, runs, withheld, folds.largest), keep(refit) if keep else None

    indices = np.arange(folds.count)
    if keep is None:
        # A fold of padding repeats the last real one, which is fitted once.
        indices = fold_of_row.max().clip(min=0).clip(max=indices)
    needs = needs_of_fit(model, runs)
    tested, kept = map_items(refit_without, indices, needs, model, runs, fold_of_row)
    return _assemble(tested, runs), kept


@compiled(3, light=True)
def _test(refit: Surrogate, runs: Runs, withheld: Array, largest: int) -> _Tested:
    (rows,) = jnp.nonzero(withheld, size=largest, fill_value=len(withheld))
    x, y = (jnp.take(each, rows, axis=0, mode="clip") for each in runs.filled()[:2])
    scores = refit.scores(x, y) if refit.has_variance else None
    return _Tested(rows, refit.values(x), scores, refit.diagnostics)


@compiled(light=True)
def _assemble(tested: _Tested, runs: Runs) -> HeldOut:
    predictions, scores = jax.tree.map(
        lambda by_fold: jnp.zeros_like(runs.y).at[tested.rows].set(by_fold, mode="drop"),
        (tested.predictions, tested.scores),
    )
    errors = jnp.where(runs.present, runs.y - predictions, 0.0)
    return HeldOut(errors, audit(tested.diagnostics.worst(), errors, runs), scores)
