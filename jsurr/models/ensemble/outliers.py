"""Runs that did not converge: far off a response that the others follow closely."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jsurr.core.cross_validation import root_mean_square
from jsurr.core.predictive import weighted_sum
from jsurr.data.repeats import Repeats
from jsurr.models.ensemble.local_variance import Outliers
from jsurr.models.ensemble.portfolio import Portfolio
from jsurr.models.ensemble.weighting import normalised
from jsurr.numerics.distances import squared_distances
from jsurr.numerics.scaling import Scaling, safe_reciprocal, safe_sqrt
from jsurr.risk.tails import quantile

MOST_OUTLIERS, LEAST_RUNS = 4, 20
# A suspect is this many standard deviations off, and this many times the median run's score.
LEAST_SCORE, OVER_THE_MEDIAN = 3.5, 9.0
# Beside a bad run, good ones are predicted badly too, but by less than this share of its score.
NEIGHBOURS = 0.6
# A run that overshoots a prediction among this share of the highest is a real peak; so with a dip.
EXTREME_SHARE = 0.1
# Without the suspects, the fit must miss one of them by this many times its error elsewhere.
CONFIRMING_MISS = 12.0
# The doubt about a run that was left out reaches this share of the way to the next one.
REACH = 0.5


def suspects(fitted: Portfolio) -> Bool[Array, " m"]:
    runs, (predictions, variances, _, tested) = jax.lax.stop_gradient(
        (fitted.runs, fitted.screening)
    )
    errors, shares = runs.y - predictions, normalised(1.0 * tested)
    scores = jnp.where(tested, jnp.abs(errors) * safe_reciprocal(safe_sqrt(variances)), 0.0)
    least = jnp.maximum(LEAST_SCORE, OVER_THE_MEDIAN * quantile(scores, shares, 0.5))
    least = jnp.maximum(least, NEIGHBOURS * jnp.max(scores))
    low, high = (
        quantile(predictions, shares, level) for level in (EXTREME_SHARE, 1 - EXTREME_SHARE)
    )
    is_peak = jnp.where(errors > 0, predictions >= high, predictions <= low)
    found = (scores > least) & ~is_peak & (fitted.shape.sides == 0)
    return found & (jnp.sum(found) <= MOST_OUTLIERS) & (jnp.sum(tested) >= LEAST_RUNS)


def _misses(clean: Portfolio) -> Array:
    """At every distinct point, those that were left out included."""
    values = [member.values(clean.runs.x) for member in clean.members]
    return jax.lax.stop_gradient(clean.runs.y - weighted_sum(clean.weights, values))


def are_confirmed(clean: Portfolio, first: Portfolio) -> Bool[Array, ""]:
    left_out, screening = first.runs.present & ~clean.runs.present, clean.screening
    error = root_mean_square(
        clean.runs.y - screening.predictions, normalised(1.0 * screening.tested)
    )
    miss = jnp.max(jnp.abs(_misses(clean)), where=left_out, initial=0.0)
    return miss > CONFIRMING_MISS * screening.optimism * error


def left_out_of(fitted: Portfolio, repeats: Repeats) -> Outliers:
    present = repeats.counts > 0
    x, kept = jax.lax.stop_gradient(fitted.runs.x), fitted.runs.present
    (rows,) = jnp.nonzero(present & ~kept, size=MOST_OUTLIERS)
    is_one = jnp.arange(MOST_OUTLIERS) < jnp.sum(present & ~kept)
    scaling = Scaling.of(x, normalised(1.0 * present))
    scaled = jax.vmap(scaling)(x)
    gaps = jax.vmap(squared_distances, (0, None))(scaled[rows], scaled.T)
    gap = jnp.sqrt(jnp.min(gaps, where=kept[None] & is_one[:, None], initial=1e30))
    misses = jnp.where(is_one, _misses(fitted)[rows], 0.0)
    inverse_reach = scaling.inverse_spread * safe_reciprocal(REACH * gap)
    return Outliers(1.0 * repeats.first_rows[rows], x[rows], misses, inverse_reach)
