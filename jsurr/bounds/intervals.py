"""Prediction intervals and safety margins: conformal quantiles of held-out errors.

Where a surrogate has a variance, each error counts in its own standard deviations. The interval
is then the pair of predictive quantiles at that conformal score, and follows the local error.
"""

from functools import partial
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.bounds.grid import Grid
from jsurr.bounds.validated_fit import validate_fit
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_choice, as_level, as_sample, as_weights, is_traced
from jsurr.core.fitting import as_model
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate, width
from jsurr.core.wrapper import Wrapper
from jsurr.data.draws import effective_draws, shares_by_draw
from jsurr.data.folds import as_folds, as_groups
from jsurr.data.runs import Runs
from jsurr.risk.tails import quantile
from jsurr.runtime.batching import batched_map
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import in_blocks

# Scores are also calibrated in this many parts of the predictions, each on at least so many runs.
PARTS, LEAST_IN_PART = 5, 20
_SIDES = {"upper": jnp.positive, "lower": jnp.negative, "both": jnp.abs}


def safety_margin(
    errors: Any, level: float, side: str = "upper", weights: Any = None, *, groups: Any = None
) -> Array:
    """What a new point's error stays within, with probability ``level``.

    ``errors`` are y minus held-out predictions, (n,) or (n, q), with NaN for absent runs. Add the
    ``"upper"`` margin to a prediction, subtract the ``"lower"``, or go ``"both"`` ways. n errors
    support a level of ``n / (n + 1)`` at most; beyond that the margin is infinite. Errors that
    share a label in ``groups``, such as those of a repeated point, count as one.

    Examples:
        >>> errors = [-4, -3, -2, -1, 0, 1, 2, 3, 4]
        >>> float(safety_margin(errors, 0.8)), float(safety_margin(errors, 0.95))
        (3.0, inf)
    """
    require_x64()
    errors = as_sample("errors", errors)
    weights = as_weights(weights, len(errors))
    level, side = as_level("level", level), as_choice("side", side, _SIDES)
    return _margins(errors.T, weights, as_groups(groups, len(errors)), level, side)


@compiled(4, light=True)
def _margins(
    errors: Float[Array, "... n"], weights: Array, draws: Array | None, level: Scalar, side: str
) -> Array:
    def one(errors: Array, weights: Array, draws: Array) -> Scalar:
        weights = shares_by_draw(jnp.where(jnp.isnan(errors), 0.0, weights), draws)
        # The new point is one more of the draws, and its error may be the largest.
        needed = level * (1 + 1 / effective_draws(weights, draws)) - 1e-12
        return jnp.where(needed <= 1, quantile(_SIDES[side](errors), weights, needed), jnp.inf)

    draws = jnp.arange(errors.shape[-1]) if draws is None else draws.astype(int)
    rows = jnp.broadcast_arrays(errors, weights, draws)
    return jnp.vectorize(one, signature="(n),(n),(n)->()")(*rows)


class LocalMargins(NamedTuple):
    """A conformal score for each fifth of the predictions. It is 0 where too few runs give one.

    A tuned variance can be too small over a whole range of the output, such as its top.
    """

    edges: Float[Array, " 4"]
    margins: Float[Array, " 5"]


@compiled(light=True, to_numpy=True)
def local_margins(
    scores: Array, predictions: Array, weights: Array, draws: Array, level: Scalar
) -> LocalMargins:
    """``predictions`` are the held-out ones."""
    weights = jnp.where(jnp.isnan(scores), 0.0, weights)
    count, ordered = jnp.sum(weights > 0), jnp.where(weights > 0, predictions, jnp.inf)
    ranks, size = jnp.argsort(jnp.argsort(ordered)), jnp.maximum(count / PARTS, LEAST_IN_PART)
    centres = count * (jnp.arange(PARTS) + 0.5) / PARTS
    firsts = jnp.clip(centres - size / 2, 0, jnp.maximum(count - size, 0))[:, None]
    within = (ranks[None] >= firsts) & (ranks[None] < firsts + size)
    margins = _margins(scores, weights[None] * within, draws, level, "both")
    edges = jnp.sort(ordered)[count * jnp.arange(1, PARTS) // PARTS]
    return LocalMargins(edges, jnp.where(jnp.isfinite(margins), margins, 0.0))


def prediction_interval(
    surrogate: Surrogate, grid: Grid, margins: Any, scored: Any, points: Any
) -> tuple[Array, Array]:
    """One output's low and high ends. They are wider between a grid's levels.

    Each point has a margin: a score where ``scored``, and elsewhere in the units of y.
    """
    rows = [margins, scored, grid.allowance(surrogate, points), points]
    rows = jnp.column_stack(rows) if is_traced(rows) else np.column_stack(rows)
    return in_blocks(partial(_ends, surrogate), rows, width(surrogate))


@compiled()
def _ends(surrogate: Surrogate, rows: Array) -> tuple[Array, Array]:
    def at(row: Array) -> Array:
        (margin, scored, allowance), point = row[:3], row[3:]
        sides = jnp.array([-1.0, 1.0])
        ends = surrogate.value(point) + sides * margin
        if surrogate.has_variance:
            quantiles = jax.vmap(surrogate.predictive(point).quantile)(sides * margin)
            ends = jnp.where((scored > 0) & jnp.isfinite(margin), quantiles, ends)
        return jnp.where(surrogate.diagnostics.ok, ends + sides * allowance, jnp.nan)

    ends = batched_map(at, rows, width(surrogate))
    return ends[:, 0], ends[:, 1]


class IntervalSurrogate(Wrapper):
    """A level is an average over new points that are drawn as the runs were."""

    errors: Float[Array, " n"]  # held out
    weights: Float[Array, " n"]
    grid: Grid
    draws: Float[Array, " n"] | None = None  # the repeats of a point share a label
    held_out_scores: Float[Array, " n"] | None = None
    has_families: Scalar | None = None
    predictions: Float[Array, " n"] | None = None  # held out; only of a model that tunes or selects

    @property
    def trainable(self) -> None:
        """The errors are those of the base as it is."""

    def margin(self, level: float, side: str = "upper") -> Array:
        """``safety_margin`` of the held-out errors, for each output."""
        level, side = as_level("level", level), as_choice("side", side, _SIDES)
        return _margins(self.errors, self.weights, self.draws, level, side)

    def interval(self, x: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The low and high ends, shaped like the predictions."""
        level, points = as_level("level", level), self.as_points(x)
        ends = partial(_interval, self, level)
        return in_blocks(ends, points, width(self))


@compiled()
def _interval(fitted: IntervalSurrogate, level: Scalar, x: Array) -> tuple[Array, Array]:
    if fitted.output_shape:
        ends = jax.lax.map(lambda own: _interval(own, level, x), fitted)
        return jax.tree.map(lambda end: jnp.moveaxis(end, 0, x.ndim - 1), ends)
    errors, scored, points = fitted.errors, False, jnp.atleast_2d(x)
    if fitted.held_out_scores is not None:
        # A few families are too few to calibrate a variance, within them or beyond.
        scored = fitted.has_families == 0
        errors = jnp.where(scored, fitted.held_out_scores, errors)
    margin = _margins(errors, fitted.weights, fitted.draws, level, "both")
    margins, scored = jnp.full(len(points), margin), jnp.full(len(points), scored)
    if fitted.held_out_scores is not None and fitted.predictions is not None:
        local = local_margins(errors, fitted.predictions, fitted.weights, fitted.draws, level)
        parts = jnp.searchsorted(local.edges, fitted.base.values(points))
        margins = jnp.maximum(margins, scored * local.margins[parts])
    base = fitted.base.with_diagnostics(fitted.diagnostics)
    low, high = prediction_interval(base, fitted.grid, margins, scored, points)
    return low.reshape(x.shape[:-1]), high.reshape(x.shape[:-1])


class WithIntervals(ModelOfRuns[IntervalSurrogate]):
    """``model``, with its held-out errors kept for ``interval`` and ``margin``.

    Args:
        model: any model.
        folds: how many refits test the model. See ``estimate_risk``.
    """

    model: Model
    folds: int | None = eqx.field(static=True)

    def __init__(self, model: Model, *, folds: int | None = None) -> None:
        self.model, self.folds = as_model(model), as_folds(folds)

    def fit_runs(self, runs: Runs) -> IntervalSurrogate:
        found = validate_fit(self.model, runs, self.folds)
        diagnostics = found.surrogate.diagnostics.unless_failed(found.diagnostics)
        return IntervalSurrogate(
            diagnostics,
            found.surrogate,
            found.errors,
            runs.filled()[2] * found.tested,
            found.grid,
            found.draws,
            found.scores,
            found.has_families,
            None if found.refits is None else runs.filled()[1] - found.errors,
        )

    def workspace(self, runs: int, dimension: int) -> int:
        return 2 * self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return self.model.label
