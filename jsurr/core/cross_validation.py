"""Held-out errors by true refits. A fold is a weight vector, so the refits batch under ``vmap``."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsurr.core.arguments import Runs, as_runs
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import as_model, audit, fit_output, over_outputs, present_rows, scrub
from jsurr.core.folds import Folds
from jsurr.core.model import HeldOut, Model
from jsurr.numerics.batching import batch_size, batched_map
from jsurr.numerics.scaling import safe_sqrt


class CrossValidation(eqx.Module):
    errors: Array  # y minus its held-out prediction, shaped like y; NaN where a row is absent
    rmse: Array  # their weighted root mean square, PRESS_RMS, for each output
    diagnostics: Diagnostics  # of the worst refit, for each output


def cross_validate(
    model: Model,
    x: Any,
    y: Any,
    weights: Any = None,
    *,
    folds: int | None = None,
    groups: Any = None,
) -> CrossValidation:
    """Predict each run from a refit that never saw it, retuning the model every time.

    The default is leave-one-out. ``folds`` deals the runs into that many shuffled folds, and
    rows with the same label in ``groups`` are held out together.

    >>> import jsurr as js
    >>> js.cross_validate(js.ResponseSurface(degree=0), [0, 1, 2], [0, 0, 3]).errors.round(9)
    Array([-1.5, -1.5,  3. ], dtype=float64)
    """
    model, runs = as_model(model), as_runs(x, y, weights)
    result = _cross_validate(model, runs, Folds.of(len(runs.x), folds, groups))
    result.diagnostics.raise_failure(f"A cross-validation refit of {model.label}")
    return result


def held_out(model: Model, x: Array, y: Array, weights: Array, folds: Folds) -> HeldOut:
    """The pure cross-validation of one output. Errors are 0 where a row is absent."""
    result = model.leave_one_out(*scrub(x, y, weights)) if folds.single_rows else None
    if result is None:
        refits = _refit(model, x, y, weights, folds, jnp.arange(folds.count))
        return _assemble(refits, x, y, weights)
    errors = jnp.where(present_rows(y, weights), result.errors, 0.0)
    return HeldOut(errors, audit(result.diagnostics, errors, x, y, weights))


def root_mean_square(errors: Float[Array, "... n"], weights: Float[Array, " n"]) -> Array:
    return safe_sqrt(errors**2 @ weights)


class _Refits(eqx.Module):
    rows: Int[Array, "folds largest"]  # padded with n, which indexes nothing
    predictions: Float[Array, "folds largest"]
    diagnostics: Diagnostics


def _refit(model: Model, x: Array, y: Array, weights: Array, folds: Folds, which: Array) -> _Refits:
    fold_of_row = folds.fold_of_row(present_rows(y, weights))
    points, _, _ = scrub(x, y, weights)

    def refit_without(fold: Array) -> _Refits:
        withheld = fold_of_row == fold
        surrogate = fit_output(model, x, y, jnp.where(withheld, 0.0, weights))
        (rows,) = jnp.nonzero(withheld, size=folds.largest, fill_value=len(y))
        predictions = jax.vmap(surrogate.value)(jnp.take(points, rows, axis=0, mode="clip"))
        return _Refits(rows, predictions, surrogate.diagnostics)

    return batched_map(refit_without, which, model.workspace(*x.shape))


def _assemble(refits: _Refits, x: Array, y: Array, weights: Array) -> HeldOut:
    predictions = jnp.zeros_like(y).at[refits.rows].set(refits.predictions, mode="drop")
    errors = jnp.where(present_rows(y, weights), y - predictions, 0.0)
    return HeldOut(errors, audit(refits.diagnostics.worst(), errors, x, y, weights))


def _summarise(result: HeldOut, x: Array, y: Array, weights: Array) -> CrossValidation:
    _, _, weights = scrub(x, y, weights)
    spoiled = jnp.where(result.diagnostics.ok, 1.0, jnp.nan)
    errors = jnp.where(weights > 0, result.errors * spoiled, jnp.nan)
    rmse = root_mean_square(result.errors, weights) * spoiled
    return CrossValidation(errors, rmse, result.diagnostics)


@jax.jit
def _cross_validate(model: Model, runs: Runs, folds: Folds) -> CrossValidation:
    def validate(y: Array) -> CrossValidation:
        data = (runs.x, y, runs.weights)
        return _summarise(held_out(model, *data, folds), *data)

    result = over_outputs(validate, model, runs)
    return CrossValidation(result.errors.T, result.rmse, result.diagnostics)


def cross_validate_in_steps(
    model: Model, runs: Runs, folds: Folds, progress: Callable[[float], None]
) -> CrossValidation:
    """For one output: the same refits in several calls, with the share done reported after each.

    A failure stays in the diagnostics.
    """
    if folds.single_rows and type(model).leave_one_out is not Model.leave_one_out:
        return _cross_validate(model, runs, folds)
    size = max(batch_size(folds.count, model.workspace(*runs.x.shape)), folds.count // 10)
    steps = []
    for first in range(0, folds.count, size):
        # Past the last fold nothing is withheld. Such a refit keeps the shape, and sets no error.
        which = np.arange(first, first + size)
        steps.append(jax.block_until_ready(_refit_step(model, *runs, folds, which)))
        progress(min(1.0, (first + size) / folds.count))
    return _finish_steps(steps, runs)


_refit_step = jax.jit(_refit)


@jax.jit
def _finish_steps(steps: list[_Refits], runs: Runs) -> CrossValidation:
    refits = jax.tree.map(lambda *parts: jnp.concatenate(parts), *steps)
    return _summarise(_assemble(refits, *runs), *runs)
