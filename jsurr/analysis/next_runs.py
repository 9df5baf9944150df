"""Where to run the simulation next.

A Gaussian process of the runs says what is still unknown, and the surrogate says where that
matters. Each point of a batch most reduces the variance that matters, given the points before it.
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax.scipy.special import log_ndtr
from jaxtyping import Array, Float, PRNGKeyArray

from jsurr.analysis.predictors import as_predictor, outputs_of, require_finite
from jsurr.checks.values import as_count, as_key
from jsurr.core.fitting import fit_checked, fit_output
from jsurr.core.model import Model
from jsurr.core.outcomes import Outcomes, sample_outcomes
from jsurr.core.padding import pad
from jsurr.data.arguments import as_runs
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.ensemble.auto import TUNING_RUNS
from jsurr.models.gp.kriging import Kriging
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
# A surrogate's errors have heavier tails than the process's, so its doubt counts this many times.
DOUBT = 2.0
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
) -> Float[Array, "n d"]:
    """The ``n`` points whose runs would most improve ``measure``, or with None overall accuracy.

    ``surrogate`` was fitted to the runs so far, or is a model to fit to them. ``y`` is one output.
    The points come best first. They keep apart, and away from runs that failed, where y is NaN.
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
    _, runs = pad(GUIDE, runs)
    chosen, diagnostics = _choose(runs, points, outcomes, measure, draw_key, n)
    diagnostics.raise_failure("The Gaussian process that guides the search")
    return chosen


@compiled(5)
def _choose(
    runs: Runs, points: Array, outcomes: Outcomes, measure: Measure, key: PRNGKeyArray, n: int
) -> tuple[Array, Any]:
    process: Any = fit_output(GUIDE, runs)
    points, (values, weights) = jax.lax.collapse(points, 0, 2), outcomes.pooled()
    # The floor keeps the batch spread out when the runs leave no doubt at all.
    variances = process.variance(points, noise=False) + 1e-300
    relevance = _relevance(measure, values, weights, DOUBT * safe_sqrt(variances))
    targeted, overall = (
        jax.nn.softmax(relevance + jnp.log(weights * variances)),
        weights * variances,
    )
    interest = (1 - EXPLORATION) * targeted + EXPLORATION * overall / jnp.sum(overall)
    clearance = _clearance(runs, points, weights)

    # Priority sampling: the candidates' weights sum to the interest of any region, on average.
    interest *= clearance
    priorities, rows = jax.lax.top_k(interest / jax.random.uniform(key, interest.shape), CANDIDATES)
    shares = jnp.maximum(interest[rows], priorities[-1])
    covariance = process.covariance_share(points[rows])
    jitter = 1e-9 * jnp.max(jnp.diag(covariance)) + 1e-14
    shares /= jnp.abs(jnp.diag(covariance)) + jitter

    def add_point(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
        covariance, free = state
        totals = jnp.abs(jnp.diag(covariance)) + process.nugget + jitter
        gains = clearance[rows] * (shares @ covariance**2) / totals
        best = jnp.argmax(jnp.where(free, gains, -1.0))
        covariance -= jnp.outer(covariance[best], covariance[best]) / totals[best]
        return (covariance, free.at[best].set(False)), best

    _, picks = jax.lax.scan(add_point, (covariance, jnp.ones(CANDIDATES, bool)), length=n)
    return points[rows[picks]], process.diagnostics


def _relevance(measure: Measure, values: Array, weights: Array, doubts: Array) -> Array:
    """The logarithm of how much an error at each point would move the measure."""
    tail = measure.tail_share(values, weights)
    if isinstance(measure, FailureProbability):
        edge = jnp.asarray(measure.limit)
    else:
        edge = quantile(values, weights, 1 - tail)
    scores = jnp.clip((values - edge) / doubts, -1e4, 1e4)
    if isinstance(measure, FailureProbability | Quantile):
        # The chance of being on the wrong side, for each unit of the variance.
        return log_ndtr(-jnp.abs(scores)) - 2 * jnp.log(doubts)
    return log_ndtr(scores)


def _clearance(runs: Runs, points: Array, weights: Array) -> Array:
    """From 0, where the nearest run failed, to 1 far from all that did."""
    scaled = jax.vmap(Scaling.of(points, weights))
    centres, failed = scaled(runs.x).T, jnp.isnan(runs.y)

    def at(point: Array) -> Array:
        squared = squared_distances(point, centres)
        to_failed, to_good = (
            jnp.min(squared, where=(runs.weights > 0) & kind, initial=jnp.inf)
            for kind in (failed, ~failed)
        )
        return jnp.maximum(1 - to_good / to_failed, 1e-12)

    return batched_map(at, scaled(points), len(runs.y))
