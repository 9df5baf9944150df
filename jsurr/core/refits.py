"""Refits that each leave out one fold. A fold is a weight vector, so one program serves all."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int, Scalar

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import audit, fit_output
from jsurr.core.model import HeldOut, Model
from jsurr.core.outputs import needs_of_fit
from jsurr.core.surrogate import Surrogate, width
from jsurr.data.folds import Folds, shuffled_order
from jsurr.data.runs import Runs
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.runtime.batching import batched_map
from jsurr.runtime.compiling import compiled
from jsurr.runtime.mapping import map_items

# From here on, dropping a fold's rows saves a kernel model more than compiling again costs.
MANY_RUNS = 400
# Fits' standard deviations are compared at this many points.
PROBES = 32


class _Tested(NamedTuple):
    rows: Int[Array, " largest"]  # padded with n, which indexes nothing
    predictions: Float[Array, " largest"]
    scores: Float[Array, " largest"] | None
    typical_std: Scalar | None  # at the probes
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
    model: Model,
    runs: Runs,
    folds: Folds,
    keep: Callable[[Surrogate], Any] | None = None,
    whole: Surrogate | None = None,
) -> tuple[HeldOut, Any]:
    """The errors, and what ``keep`` takes from each refit.

    A tuned variance's general level is far from the same in each fit. So given the ``whole`` fit,
    the scores are in its standard deviations, and only their pattern is each refit's own.
    """
    probes = PROBES if whole is not None and whole.has_variance else 0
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
        return _test(refit, runs, withheld, folds.largest, probes), keep(refit) if keep else None

    indices = np.arange(folds.count)
    if keep is None:
        # A fold of padding repeats the last real one, which is fitted once.
        indices = fold_of_row.max().clip(min=0).clip(max=indices)
    needs = needs_of_fit(model, runs)
    tested, kept = map_items(refit_without, indices, needs, model, runs, fold_of_row)
    own = (
        _test(whole, runs, fold_of_row == 0, folds.largest, probes).typical_std if probes else None
    )
    return _assemble(tested, runs, own), kept


@compiled(3, 4, light=True)
def _test(refit: Surrogate, runs: Runs, withheld: Array, largest: int, probes: int) -> _Tested:
    (rows,) = jnp.nonzero(withheld, size=largest, fill_value=len(withheld))
    table = jnp.column_stack(runs.filled()[:2])
    tested = table.take(rows, axis=0, mode="clip")
    predictions = refit.values(tested[:, :-1])
    if not refit.has_variance:
        return _Tested(rows, predictions, None, None, refit.diagnostics)

    def score_and_std(row: Array) -> tuple[Scalar, Scalar]:
        predictive = refit.predictive(row[:-1])
        return predictive.score(row[-1]), safe_sqrt(predictive.variances.total)

    if probes:
        tested = jnp.vstack([tested, _between_runs(table, runs.present, probes)])
    scores, stds = batched_map(score_and_std, tested, width(refit))
    typical_std = jax.lax.stop_gradient(jnp.mean(stds[largest:])) if probes else None
    return _Tested(rows, predictions, scores[:largest], typical_std, refit.diagnostics)


def _between_runs(table: Array, present: Array, count: int) -> Array:
    """Midpoints of pairs of runs, which keep any linear relation between the inputs."""
    order, places = shuffled_order(present), jnp.arange(count)
    first, second = (table[order[(places + step) % jnp.sum(present)]] for step in (0, 1))
    return (first + second) / 2


@compiled(light=True)
def _assemble(tested: _Tested, runs: Runs, typical_std: Scalar | None) -> HeldOut:
    scores = tested.scores
    if typical_std is not None:
        assert scores is not None
        assert tested.typical_std is not None
        ratios = tested.typical_std * safe_reciprocal(typical_std)
        scores *= jnp.where(jnp.isfinite(ratios) & (ratios > 0), ratios, 1.0)[:, None]
    predictions, scores = jax.tree.map(
        lambda by_fold: jnp.zeros_like(runs.y).at[tested.rows].set(by_fold, mode="drop"),
        (tested.predictions, scores),
    )
    errors = jnp.where(runs.present, runs.y - predictions, 0.0)
    return HeldOut(errors, audit(tested.diagnostics.worst(), errors, runs), scores)
