"""Held-out errors by true refits. A fold is a weight vector, so the refits batch under ``vmap``."""

import dataclasses
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsurr.core.arguments import Runs, as_runs
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.display import Listing, Readable
from jsurr.core.fitting import as_model, audit, fit_output, over_outputs, present_rows, scrub
from jsurr.core.folds import Folds
from jsurr.core.model import HeldOut, Model
from jsurr.numerics.batching import batch_size, batched_map
from jsurr.numerics.scaling import Scaling, safe_sqrt
from jsurr.risk.tails import upper_tail

# The tail is this share of the runs' probability, at the largest outputs.
TAIL_SHARE = 0.1
# Half the width of a normal 95 % interval.
INTERVAL_SCORE = 1.959964


class CrossValidation(Readable):
    """Every figure is weighted, and there is one for each output."""

    errors: Array  # y minus its held-out prediction, shaped like y; NaN where a row is absent
    rmse: Array  # their root mean square, PRESS_RMS
    r2: Array  # the share of y's variance that is explained; NaN if y is constant
    tail_rmse: Array  # over the largest tenth of y
    tail_bias: Array  # the mean error there; positive if the model under-estimates
    coverage: Array | None  # the share of runs within their 95 % interval, if the model has one
    diagnostics: Diagnostics  # of the worst refit

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.rmse.shape

    def of_output(self, output: tuple[int, ...]) -> Any:
        return Readable.of_output(dataclasses.replace(self, errors=self.errors.T), output)

    @property
    def figures(self) -> dict[str, str]:
        return {
            "RMSE": f"{self.rmse:.4g}",
            "R2": f"{self.r2:.4f}",
            "tail RMSE": f"{self.tail_rmse:.4g}",
            "tail bias": f"{self.tail_bias:.3g}",
            "coverage": "-" if self.coverage is None else f"{self.coverage:.0%}",
        }

    def describe(self) -> str:
        return str(Listing(("", *self.figures), [("held out", *self.figures.values())]))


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
    result = validate(model, runs, Folds.of(len(runs.x), folds, groups))
    result.diagnostics.raise_failure(f"A cross-validation refit of {model.label}")
    return result


def held_out(model: Model, x: Array, y: Array, weights: Array, folds: Folds) -> HeldOut:
    """The pure cross-validation of one output. Errors are 0 where a row is absent."""
    result = model.leave_one_out(*scrub(x, y, weights)) if folds.single_rows else None
    if result is None:
        refits = _refit(model, x, y, weights, folds, jnp.arange(folds.count))
        return _assemble(refits, x, y, weights)
    errors = jnp.where(present_rows(y, weights), result.errors, 0.0)
    return HeldOut(errors, audit(result.diagnostics, errors, x, y, weights), result.scores)


def root_mean_square(errors: Float[Array, "... n"], weights: Float[Array, " n"]) -> Array:
    return safe_sqrt(errors**2 @ weights)


class _Refits(eqx.Module):
    rows: Int[Array, "folds largest"]  # padded with n, which indexes nothing
    predictions: Float[Array, "folds largest"]
    scores: Float[Array, "folds largest"] | None
    diagnostics: Diagnostics


def _refit(model: Model, x: Array, y: Array, weights: Array, folds: Folds, which: Array) -> _Refits:
    fold_of_row = folds.fold_of_row(present_rows(y, weights))
    points, values, _ = scrub(x, y, weights)

    def refit_without(fold: Array) -> _Refits:
        withheld = fold_of_row == fold
        surrogate = fit_output(model, x, y, jnp.where(withheld, 0.0, weights))
        (rows,) = jnp.nonzero(withheld, size=folds.largest, fill_value=len(y))
        where, truth = (jnp.take(each, rows, axis=0, mode="clip") for each in (points, values))
        scores = jax.vmap(surrogate.standard_score)(where, truth)
        return _Refits(rows, jax.vmap(surrogate.value)(where), scores, surrogate.diagnostics)

    return batched_map(refit_without, which, model.workspace(*x.shape))


def _assemble(refits: _Refits, x: Array, y: Array, weights: Array) -> HeldOut:
    predictions, scores = jax.tree.map(
        lambda by_fold: jnp.zeros_like(y).at[refits.rows].set(by_fold, mode="drop"),
        (refits.predictions, refits.scores),
    )
    errors = jnp.where(present_rows(y, weights), y - predictions, 0.0)
    return HeldOut(errors, audit(refits.diagnostics.worst(), errors, x, y, weights), scores)


def _summarise(result: HeldOut, x: Array, y: Array, weights: Array) -> CrossValidation:
    _, y, weights = scrub(x, y, weights)
    spoiled = jnp.where(result.diagnostics.ok, 1.0, jnp.nan)
    errors, (rows, tail) = result.errors * spoiled, upper_tail(y, weights, TAIL_SHARE)
    rmse, inverse_spread = root_mean_square(errors, weights), Scaling.of(y, weights).inverse_spread
    covered = None if result.scores is None else jnp.abs(result.scores) <= INTERVAL_SCORE
    return CrossValidation(
        errors=jnp.where(weights > 0, errors, jnp.nan),
        rmse=rmse,
        r2=jnp.where(inverse_spread > 0, 1 - (rmse * inverse_spread) ** 2, jnp.nan),
        tail_rmse=root_mean_square(errors[rows], tail),
        tail_bias=errors[rows] @ tail,
        coverage=None if covered is None else weights @ covered.astype(float) * spoiled,
        diagnostics=result.diagnostics,
    )


@jax.jit
def validate(model: Model, runs: Runs, folds: Folds) -> CrossValidation:
    """``cross_validate`` on checked arguments. A failure stays in the diagnostics."""

    def one_output(model: Model, y: Array) -> CrossValidation:
        data = (runs.x, y, runs.weights)
        return _summarise(held_out(model, *data, folds), *data)

    result = over_outputs(one_output, model, runs)
    return dataclasses.replace(result, errors=result.errors.T)


def cross_validate_in_steps(
    model: Model, runs: Runs, folds: Folds, progress: Callable[[float], None]
) -> CrossValidation:
    """For one output: the same refits in several calls, with the share done reported after each.

    A failure stays in the diagnostics.
    """
    if folds.single_rows and jax.eval_shape(type(model).leave_one_out, model, *runs) is not None:
        return validate(model, runs, folds)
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
