"""All that a margin is drawn from, as plain arrays, so that one program serves every model."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.conservative.evidence import Evidence
from jsurr.core.arguments import Runs
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import scrub
from jsurr.core.outcomes import Outcomes
from jsurr.numerics.scaling import safe_sqrt
from jsurr.risk.measure import Measure
from jsurr.risk.tails import quantile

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


class Observations(NamedTuple):
    runs: SignedRuns
    outcomes: Outcomes
    # The jackknife's standard error of the first outcomes; None if nothing is tuned or selected.
    spreads: Float[Array, "compared m"] | None
    diagnostics: Diagnostics  # of the fit, or else of the worst refit


def _signed_runs(evidence: Evidence, runs: Runs, sign: float) -> SignedRuns:
    x, y, weights = scrub(runs.x, runs.y, runs.weights * evidence.tested)
    return SignedRuns(sign * y, sign * evidence.surrogate(x), sign * evidence.errors, weights)


@jax.jit
def observe(
    evidence: Evidence, runs: Runs, sign: float, points: Array, outcomes: Outcomes
) -> Observations:
    spreads = None
    if evidence.refits is not None:
        points, values = points[:COMPARED_REPLICATES], outcomes.values[:COMPARED_REPLICATES]
        others = sign * evidence.refits(jax.lax.collapse(points, 0, 2))
        changes = jnp.where(jnp.isfinite(others), others - values.reshape(-1, 1), 0.0)
        spreads = safe_sqrt((others.shape[1] - 1) * jnp.var(changes, axis=1)).reshape(values.shape)
    diagnostics = evidence.surrogate.diagnostics.unless_failed(evidence.diagnostics)
    return Observations(_signed_runs(evidence, runs, sign), outcomes, spreads, diagnostics)


@jax.jit
def of_similar_runs(seen: Observations, measures: Sequence[Measure]) -> Observations:
    """For one design, without the runs of other designs whose outputs it cannot produce."""
    runs, pooled = seen.runs, seen.outcomes.pooled()
    tail = jnp.min(jnp.stack([measure.tail_share(*pooled) for measure in measures]))
    low, high = quantile(*pooled, 0.5), quantile(*pooled, 1 - tail / RARER)
    outside = jnp.maximum(jnp.maximum(low - runs.predictions, runs.predictions - high), 0.0)
    outside = jnp.where(runs.weights > 0, outside, jnp.inf)
    weights = runs.weights * (outside <= jnp.sort(outside)[min(SIMILAR_RUNS, len(outside)) - 1])
    return seen._replace(runs=runs._replace(weights=weights / jnp.sum(weights)))
