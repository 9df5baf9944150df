"""Where to run the simulation next.

The surrogate's covariance says what is still unknown, and its values say where that matters. Each
point of a batch most reduces the variance that matters, given the points before it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import log_ndtr
from jaxtyping import Array, Bool, Float, PRNGKeyArray

from jsurr.analysis.predictors import as_predictor, outputs_of, require_finite
from jsurr.bounds.failed_runs import LEAST_CHANCE, fit_failures
from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_count, as_key, is_traced
from jsurr.core.fitting import fit_checked
from jsurr.core.model import Model
from jsurr.core.outcomes import Outcomes, sample_outcomes
from jsurr.core.surrogate import Surrogate, width
from jsurr.data.arguments import as_runs
from jsurr.data.padding import pad_runs, padded_size
from jsurr.data.redundancy import first_equal_row
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.discrete import combinations, without_repeats
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.gp.kriging import Kriging
from jsurr.models.gp.tuning import TUNING_RUNS
from jsurr.numerics.distances import squared_distances
from jsurr.numerics.scaling import Scaling, safe_sqrt
from jsurr.risk.measure import Measure, as_measure
from jsurr.risk.probabilities import FailureProbability
from jsurr.risk.quadrangles import Mean
from jsurr.risk.tails import Quantile, quantile
from jsurr.runtime.batching import batched_map
from jsurr.runtime.compiling import compiled

SAMPLES, CANDIDATES, LARGEST_BATCH = 2**13, 1024, 500
# This share of the interest goes to overall accuracy, in case the surrogate misplaces the tail.
EXPLORATION = 0.05
# Real errors have heavier tails than normal ones, so a standard deviation counts this many times.
HEAVY_TAILS = 2.0
# However sure the model is, this many of the sampled points count as near the tail's edge.
NEAREST_TO_EDGE = 64
# In the candidates' usual distance from the runs: a point loses half its worth this near to
# another, and the covariance is trusted this far.
CROWDED, TRUSTED = 0.5, 2.0
# Of the variance that matters. Among points that gain less than this, the emptiest place wins.
LEAST_GAIN = 1e-9
# A point counts by this power of its chance of a result. The variance is largest just where runs
# fail, and no run there will reduce it, so it would outweigh the plain chance.
SUCCESS_POWER = 4
# It supplies the covariance for a surrogate or a function that has none.
GUIDE = Kriging("matern52", tuning_runs=TUNING_RUNS)


def suggest(
    surrogate: Any,
    x: Any,
    y: Any,
    inputs: Inputs,
    n: int,
    measure: Measure | None = None,
    *,
    key: PRNGKeyArray | None = None,
    weights: Any = None,
    failures: Surrogate | None = None,
) -> Float[Array, "n d"]:
    """The ``n`` points whose runs would most improve ``measure``, or with None overall accuracy.

    ``surrogate`` was fitted to the runs so far, or is a model to fit to them. ``y`` is one output.
    The points come best first. They keep apart, and none repeats a run. So there are fewer than
    ``n`` if the inputs are all whole numbers or categories, and their combinations run out.

    Each point counts by its chance of a result. ``failures`` is the ``failure_model`` that gives
    it; by default one is fitted, if y has NaN.
    """
    runs = as_runs(x, y, weights, (surrogate, inputs))
    inputs = as_inputs(inputs).matching(runs.x.shape[1])
    if as_count("n", n, 1) > LARGEST_BATCH:
        raise JsurrError(f"n must be at most {LARGEST_BATCH}, not {n}. Run these, and ask again.")
    measure = Mean() if measure is None else as_measure(measure)
    if runs.y.ndim > 1:
        raise JsurrError(f"y has shape {runs.y.shape}. Suggest runs for one output at a time.")
    fitted = fit_checked(surrogate, runs) if isinstance(surrogate, Model) else surrogate
    predict = as_predictor(fitted, inputs)
    if outputs_of(predict, inputs):
        raise JsurrError("The surrogate has several outputs. Pass lambda x: surrogate(x)[:, 0].")
    sample_key, draw_key = jax.random.split(as_key(key))
    points, outcomes = sample_outcomes(predict, inputs, [measure], SAMPLES, sample_key)
    require_finite(outcomes.values)
    if not (isinstance(fitted, Surrogate) and fitted.has_variance):
        fitted = fit_checked(GUIDE, runs)
    failures = fit_failures(runs) if failures is None else as_predictor(failures, inputs)
    success = np.ones(SAMPLES) if failures is None else _success(failures, points)
    padded = pad_runs(runs, padded_size(len(runs.x)))
    chosen = _choose(fitted, padded, points, outcomes, success, measure, draw_key, n)
    if is_traced(chosen):
        return chosen
    # The sample may have missed the last few points of a small space.
    chosen = without_repeats(chosen, inputs, runs.x[runs.weights > 0])
    if not len(chosen):
        raise JsurrError(
            f"All {combinations(inputs):.0f} combinations of the inputs have been run, so none is "
            "left to suggest. Widen an input's range; or if the output is noisy, repeat runs."
        )
    return chosen


@compiled()
def _success(failures: Any, points: Float[Array, "replicates m d"]) -> Float[Array, " samples"]:
    """Each point's worth from 0 to 1, by its chance of a result. Failures at random drop out."""
    chances = jnp.maximum(1 - failures(jax.lax.collapse(points, 0, 2)), LEAST_CHANCE)
    return (chances / jnp.max(chances)) ** SUCCESS_POWER


class _Batch(NamedTuple):
    covariance: Float[Array, "m m"]  # of the candidates, given the points so far
    gaps: Float[Array, " m"]  # the squared distance to the nearest run or point so far
    free: Bool[Array, " m"]


@compiled(7)
def _choose(
    surrogate: Surrogate,
    runs: Runs,
    points: Array,
    outcomes: Outcomes,
    success: Array,
    measure: Measure,
    key: PRNGKeyArray,
    n: int,
) -> Float[Array, "n d"]:
    points, (values, weights) = jax.lax.collapse(points, 0, 2), outcomes.pooled()
    # The measure is for the cases that give a result.
    weights = weights * success / (weights @ success)
    variances, noises = batched_map(
        lambda point: surrogate.predictive(point).variances, points, width(surrogate)
    )
    # The floor keeps the batch spread out where the runs leave no uncertainty at all.
    floor = (EPSILON * Scaling.of(values, weights).unit) ** 2
    variances = jnp.where(jnp.isfinite(variances), variances, 0.0) + floor
    relevance = _relevance(measure, values, weights, HEAVY_TAILS * safe_sqrt(variances))
    targeted = jax.nn.softmax(relevance + jnp.log(weights * variances))
    overall = weights * variances / (weights @ variances)
    scale = jax.vmap(Scaling.of(points, weights))
    to_runs = _to_nearest_run(runs._replace(x=scale(runs.x)), scale(points))
    interest = (1 - EXPLORATION) * targeted + EXPLORATION * overall
    # Whole numbers and categories can give a point many times, or one that has been run.
    firsts = first_equal_row(points, jnp.ones(len(points), bool))
    is_new = to_runs > EPSILON
    interest = jax.ops.segment_sum(interest * is_new, firsts, len(points))
    is_new &= firsts == jnp.arange(len(points))

    # Priority sampling: the candidates' weights sum to the interest of any region, on average.
    priorities, rows = jax.lax.top_k(interest / jax.random.uniform(key, interest.shape), CANDIDATES)
    shares = jnp.maximum(interest[rows], priorities[-1]) / variances[rows]
    candidates, free = scale(points[rows]), is_new[rows]
    usual_gap = jnp.nanmedian(jnp.where(free, to_runs[rows], jnp.nan))
    covariance = jnp.nan_to_num(surrogate.covariance(points[rows]), posinf=0.0, neginf=0.0)
    # A very smooth model would claim to learn of the tail from runs that lie far from it.
    apart = jax.vmap(squared_distances, (0, None))(candidates, candidates.T)
    covariance *= jnp.exp(-apart / (2 * TRUSTED**2 * usual_gap + EPSILON))
    noises = noises[rows] + 1e-9 * jnp.max(variances[rows])

    def add_point(batch: _Batch, _: None) -> tuple[_Batch, Array]:
        totals = jnp.abs(jnp.diag(batch.covariance)) + noises
        gains = shares @ (batch.covariance * (batch.covariance / totals[None])) + LEAST_GAIN
        # A polynomial's variance does not fall at a run, so it would ask for that one again.
        room = batch.gaps / (batch.gaps + CROWDED**2 * usual_gap + EPSILON)
        best = jnp.argmax(jnp.where(batch.free, success[rows] * room * gains, -1.0))
        learned = jnp.outer(batch.covariance[best], batch.covariance[best] / totals[best])
        gaps = jnp.minimum(batch.gaps, squared_distances(candidates[best], candidates.T))
        return _Batch(batch.covariance - learned, gaps, batch.free.at[best].set(False)), best

    start = _Batch(covariance, to_runs[rows], free)
    return points[rows[jax.lax.scan(add_point, start, length=n)[1]]]


def _relevance(measure: Measure, values: Array, weights: Array, stds: Array) -> Array:
    """The logarithm of how much an error at each point would move the measure."""
    tail = measure.tail_share(values, weights)
    if isinstance(measure, FailureProbability):
        edge = jnp.asarray(measure.limit)
    else:
        edge = quantile(values, weights, 1 - tail)
    # A model that is all but sure would otherwise single out one or two of the sampled points.
    stds = jnp.maximum(stds, jnp.sort(jnp.abs(values - edge))[NEAREST_TO_EDGE])
    scores = jnp.clip((values - edge) / stds, -1e4, 1e4)
    if isinstance(measure, FailureProbability | Quantile):
        # The chance of being on the wrong side, for each unit of the variance.
        return log_ndtr(-jnp.abs(scores)) - 2 * jnp.log(stds)
    return log_ndtr(scores)


def _to_nearest_run(runs: Runs, points: Array) -> Float[Array, " m"]:
    """Squared distances. A run that failed counts too, since it would fail again."""

    def at(point: Array) -> Array:
        return jnp.min(squared_distances(point, runs.x.T), where=runs.weights > 0, initial=jnp.inf)

    return batched_map(at, points, len(runs.y))
