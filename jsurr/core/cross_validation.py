"""Held-out errors by true refits, and the figures that sum them up."""

import dataclasses
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.display import Listing, Readable
from jsurr.core.fitting import as_model
from jsurr.core.model import HeldOut, Model
from jsurr.core.outputs import needs_of_refits, over_outputs
from jsurr.core.padding import pad
from jsurr.core.refits import held_out
from jsurr.data.arguments import as_runs
from jsurr.data.folds import Folds
from jsurr.data.runs import Runs
from jsurr.numerics.scaling import Scaling, safe_sqrt
from jsurr.risk.tails import upper_tail
from jsurr.runtime.compiling import compiled, stepwise
from jsurr.runtime.rows import first_rows
from jsurr.runtime.threads import blas_threads_for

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

    Examples:
        >>> import jsurr as js
        >>> js.cross_validate(js.ResponseSurface(degree=0), [0, 1, 2], [0, 0, 3]).errors.round(9)
        Array([-1.5, -1.5,  3. ], dtype=float64)
    """
    model, runs = as_model(model), as_runs(x, y, weights, model, groups)
    result = validate(model, runs, folds)
    result.diagnostics.raise_failure(f"A cross-validation refit of {model.label}")
    return result


def root_mean_square(errors: Float[Array, "... n"], weights: Float[Array, " n"]) -> Array:
    return safe_sqrt(errors**2 @ weights)


@compiled(light=True)
def _summarise(result: HeldOut, runs: Runs) -> CrossValidation:
    _, y, weights = runs.filled()
    spoiled = jnp.where(result.diagnostics.ok, 1.0, jnp.nan)
    errors, (rows, tail) = result.errors * spoiled, upper_tail(y, weights, TAIL_SHARE)
    rmse, inverse_spread = root_mean_square(errors, weights), Scaling.of(y, weights).inverse_spread
    covered = None if result.scores is None else result.scores <= INTERVAL_SCORE
    return CrossValidation(
        errors=jnp.where(weights > 0, errors, jnp.nan),
        rmse=rmse,
        r2=jnp.where(inverse_spread > 0, 1 - (rmse * inverse_spread) ** 2, jnp.nan),
        tail_rmse=root_mean_square(errors[rows], tail),
        tail_bias=errors[rows] @ tail,
        coverage=None if covered is None else weights @ covered.astype(float) * spoiled,
        diagnostics=result.diagnostics,
    )


def validate(model: Model, runs: Runs, folds: int | None) -> CrossValidation:
    """``cross_validate`` on checked arguments. A failure stays in the diagnostics."""
    count, groups = len(runs.x), runs.groups
    plan = Folds.of(count, folds, groups)
    model, runs = pad(model, runs)
    plan = plan if groups is not None else Folds.of(len(runs.x), folds)
    with blas_threads_for(len(runs.x)):
        result = _validate(model, runs, plan)
        return dataclasses.replace(result, errors=first_rows(result.errors, count, axis=-1))


@stepwise()
def _validate(model: Model, runs: Runs, folds: Folds) -> CrossValidation:
    def for_output(model: Model, own: Runs) -> CrossValidation:
        return _summarise(held_out(model, own, folds), own)

    return over_outputs(for_output, runs.y.shape[1:], model, runs, needs=needs_of_refits)
