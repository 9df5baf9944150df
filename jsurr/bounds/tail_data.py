"""All that a margin is drawn from, as plain arrays, so that one program serves every model."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int, Scalar

from jsurr.bounds.validated_fit import ValidatedFit
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.outcomes import Outcomes
from jsurr.core.surrogate import Surrogate
from jsurr.data.draws import effective_draws, shares_by_draw
from jsurr.data.runs import Runs, fill_absent
from jsurr.numerics.scaling import safe_sqrt
from jsurr.risk.measure import Measure
from jsurr.risk.tails import quantile
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import first_rows

# Refits are compared on this many of the sample's replicates.
COMPARED_REPLICATES = 4
# At least this many runs speak for one design, and all those from its median to outcomes that are
# this many times rarer than the tail.
SIMILAR_RUNS, RARER = 20, 100


class SignedRuns(NamedTuple):
    """Outputs multiplied by the measure's sign, so that the upper tail is the bad one."""

    y: Float[Array, " n"]
    predictions: Float[Array, " n"]
    errors: Float[Array, " n"]
    weights: Float[Array, " n"]  # they sum to 1, and are 0 for a run that was not tested
    draws: Int[Array, " n"]

    @property
    def size(self) -> Scalar:
        """How many independent runs they are worth."""
        return effective_draws(self.weights, self.draws)


class RefitSpread(NamedTuple):
    """How unsure a model that tunes or selects is, at the first replicates of the outcomes."""

    spreads: Float[Array, "compared m"]  # the jackknife's standard error
    continued: Float[Array, "compared m"]  # the value, if it ran straight on beyond the runs' box


class TailData(NamedTuple):
    runs: SignedRuns
    outcomes: Outcomes
    refit_spread: RefitSpread | None
    between_levels: Float[Array, "compared m"] | None  # a grid's allowance there
    diagnostics: Diagnostics  # of the fit, or else of the worst refit
    highest: Scalar  # the end of the output's range on the bad side


def collect_tail_data(
    validated: ValidatedFit, runs: Runs, sign: float, points: Array, outcomes: Outcomes
) -> TailData:
    points, grid = first_rows(points, COMPARED_REPLICATES), validated.grid
    between_levels = None if grid.absent else grid.allowance(validated.surrogate, points)
    return _collect(validated, runs, sign, points, outcomes, between_levels)


@compiled()
def _collect(
    validated: ValidatedFit,
    runs: Runs,
    sign: float,
    points: Array,
    outcomes: Outcomes,
    between_levels: Array | None,
) -> TailData:
    surrogate, refit_spread = validated.surrogate, None
    x, y, weights = fill_absent(runs.x, runs.y, runs.weights * validated.tested)
    if validated.refits is not None:
        points = jax.lax.collapse(points, 0, 2)
        values = outcomes.values[:COMPARED_REPLICATES]
        others = sign * validated.refits(points)
        changes = jnp.where(jnp.isfinite(others), others - values.reshape(-1, 1), 0.0)
        spreads = safe_sqrt((others.shape[1] - 1) * jnp.var(changes, axis=1))
        continued = sign * _continued(surrogate, x, points)
        refit_spread = RefitSpread(spreads.reshape(values.shape), continued.reshape(values.shape))
    draws = validated.draw_of_row
    shares = shares_by_draw(weights, draws)
    signed = SignedRuns(sign * y, sign * surrogate(x), sign * validated.errors, shares, draws)
    diagnostics = surrogate.diagnostics.unless_failed(validated.diagnostics)
    if (axes := validated.grid.axes) is not None:
        diagnostics = diagnostics.failing(Failure.ONE_AT_A_TIME, axes.only > 0)
    low, high = surrogate.output_range
    highest = jnp.where(sign > 0, high, -low)
    return TailData(signed, outcomes, refit_spread, between_levels, diagnostics, highest)


def _continued(surrogate: Surrogate, x: Array, points: Array) -> Array:
    """Outside the box of the runs, its value on the face plus its rise towards that face."""
    low, high = jnp.min(x, axis=0, keepdims=True), jnp.max(x, axis=0, keepdims=True)
    nearest = jnp.clip(points, low, high)
    mirrored = jnp.clip(2 * nearest - points, low, high)
    on_face, inside = jnp.split(surrogate(jnp.vstack([nearest, mirrored])), 2)
    return 2 * on_face - inside


@compiled()
def of_similar_runs(seen: TailData, measures: Sequence[Measure]) -> TailData:
    """For one design, without the runs of other designs whose outputs it cannot produce."""
    runs, pooled = seen.runs, seen.outcomes.pooled()
    tail = jnp.min(jnp.stack([measure.tail_share(*pooled) for measure in measures]))
    low, high = quantile(*pooled, 0.5), quantile(*pooled, 1 - tail / RARER)
    outside = jnp.maximum(jnp.maximum(low - runs.predictions, runs.predictions - high), 0.0)
    outside = jnp.where(runs.weights > 0, outside, jnp.inf)
    nearest_of_draws = jnp.sort(jax.ops.segment_min(outside, runs.draws, len(outside)))
    weights = runs.weights * (outside <= nearest_of_draws[min(SIMILAR_RUNS, len(outside)) - 1])
    return seen._replace(runs=runs._replace(weights=weights / jnp.sum(weights)))
