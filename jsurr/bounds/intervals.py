"""Prediction intervals and safety margins: conformal quantiles of held-out errors."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.bounds.grid import Grid
from jsurr.bounds.validated_fit import validate_fit
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_choice, as_level, as_sample, as_weights
from jsurr.core.fitting import as_model
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate, width
from jsurr.data.draws import effective_draws, shares_by_draw
from jsurr.data.folds import as_folds, as_groups
from jsurr.data.runs import Runs
from jsurr.risk.tails import quantile
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import in_blocks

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


class IntervalSurrogate(Surrogate):
    """The levels are averages over new points that are drawn as the runs were."""

    base: Surrogate
    errors: Float[Array, " n"]  # held out
    weights: Float[Array, " n"]
    grid: Grid
    draws: Float[Array, " n"] | None = None  # the repeats of a point share a label

    @property
    def dimension(self) -> int:
        return self.base.dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return self.base.value(point)

    def margin(self, level: float, side: str = "upper") -> Array:
        """``safety_margin`` of the held-out errors, for each output."""
        level, side = as_level("level", level), as_choice("side", side, _SIDES)
        return _margins(self.errors, self.weights, self.draws, level, side)

    def interval(self, x: Any, level: float = 0.9) -> tuple[Array, Array]:
        """The low and high ends, shaped like the predictions; wider between a grid's levels."""
        margin = self.margin(level, "both")

        def ends(points: Any) -> tuple[Array, Array]:
            predictions = self(points)
            half = jnp.broadcast_to(margin, predictions.shape) + self._allowance(points)
            return predictions - half, predictions + half

        return in_blocks(ends, self.as_points(x), width(self))

    def _allowance(self, points: Any) -> Array:
        allowance = Grid.allowance
        for _ in self.diagnostics.failure.shape:
            allowance = jax.vmap(allowance, (0, 0, None), points.ndim - 1)
        return allowance(self.grid, self.base, points)


class WithIntervals(ModelOfRuns):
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
        )

    def workspace(self, runs: int, dimension: int) -> int:
        return 2 * self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return self.model.label
