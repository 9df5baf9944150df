"""Whether the runs can support a bound. Each check records its failure in the diagnostics."""

import jax.numpy as jnp
from jax.scipy.special import betainc
from jaxtyping import Array, Scalar

from jsurr.bounds.margin import WIDEST_TAIL, strictness
from jsurr.bounds.tail_data import TailData
from jsurr.core.cross_validation import root_mean_square
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.surrogate import Surrogate
from jsurr.data.draws import count_draws
from jsurr.data.runs import Runs
from jsurr.numerics.scaling import Scaling
from jsurr.risk.tails import quantile
from jsurr.runtime.branching import may_hold
from jsurr.runtime.compiling import compiled

# A model that leaves this share of the spread unexplained is little better than the mean...
POOR_FIT = 0.7
# ...and one that leaves this much does not follow a heavy tail.
LOOSE_FIT = 0.25
# The skewness beyond which 30 runs say too little of a tail. It grows as the fourth root of n.
HEAVY_SKEWNESS = 1.5
# At 95 % confidence, this many runs must lie in the tail.
RUNS_IN_TAIL = 2
# No number of runs would reach a limit that is passed more rarely than this.
OUT_OF_REACH = 1e-9
# The chance that failures at random are taken to cluster.
CLUSTER_SIGNIFICANCE = 0.04


def check_support(seen: TailData, tail: Scalar, confidence: Scalar) -> Diagnostics:
    """The checks of the model and of the tail. The first to fail gives the reason."""
    runs = seen.runs
    error = root_mean_square(runs.errors, runs.weights) / Scaling.of(runs.y, runs.weights).unit
    found = check_spread(seen.diagnostics, runs.y, runs.weights, runs.size, error <= LOOSE_FIT)
    found = found.failing(Failure.POOR_MODEL, ~(error <= POOR_FIT), figure=error)

    edge = quantile(*seen.outcomes.pooled(), 1 - jnp.minimum(tail, WIDEST_TAIL))
    count = count_draws((runs.weights > 0) & (runs.predictions >= edge) & (tail > 0), runs.draws)
    # Where a sample of this size is due two runs in the tail, its near misses stand in for one.
    credit = jnp.minimum(runs.size * tail / 2, 1.0)
    found = found.failing(Failure.NOT_FINITE, jnp.isnan(edge))
    # In many inputs, a wide box can cover each one's range and still hold no ordinary outcome.
    found = found.failing(Failure.ALL_RUNS_BEYOND, jnp.min(runs.predictions) > edge)
    too_few = are_too_few(jnp.where(count > 0, count + credit, 0), confidence)
    return check_reach(found, too_few, tail, runs.weights > 0, runs.draws)


def check_failed_runs(
    found: Diagnostics, surrogate: Surrogate, runs: Runs, sign: float
) -> Diagnostics:
    failed = runs.y != runs.y  # isnan, as both NumPy and JAX can spell it
    if not may_hold(failed.any()):
        return found
    return _check_failed_runs(found, surrogate, runs, sign)


@compiled()
def _check_failed_runs(
    found: Diagnostics, surrogate: Surrogate, runs: Runs, sign: float
) -> Diagnostics:
    x, y, weights, counted = runs.x, runs.y, runs.weights, runs.weights > 0
    predictions = sign * surrogate(jnp.where(counted[:, None], x, x[jnp.argmax(weights)][None]))
    order = jnp.argsort(jnp.where(counted, predictions, -jnp.inf), descending=True)
    failed = (counted & jnp.isnan(y))[order]
    count = jnp.sum(failed, dtype=float)
    so_far, rank = jnp.cumsum(1.0 * failed), jnp.arange(1, len(failed) + 1) / jnp.sum(counted)
    # The chance that at least so many failures would rank this high, if they fell at random.
    chances = betainc(jnp.maximum(so_far, 1), count - so_far + 1, jnp.minimum(rank, 1))
    chances = jnp.where(failed & (rank <= WIDEST_TAIL), chances, 1.0)
    cluster = jnp.min(chances) < CLUSTER_SIGNIFICANCE / (1 + jnp.log(jnp.maximum(count, 1)))
    details = {"figure": so_far[jnp.argmin(chances)], "failed_runs": count}
    return found.failing(Failure.FAILED_IN_TAIL, cluster, **details)


def check_spread(
    found: Diagnostics, y: Array, weights: Array, size: Scalar, followed: Array
) -> Diagnostics:
    """The runs are worth ``size`` draws. ``followed`` says whether a model predicts y closely."""
    scaling = Scaling.of(y, weights)
    found = found.failing(Failure.CONSTANT_OUTPUT, scaling.inverse_spread == 0)
    skewness = weights @ scaling(y) ** 3
    heavy = skewness > HEAVY_SKEWNESS * (size / 30) ** 0.25
    return found.failing(Failure.HEAVY_TAIL, heavy & ~followed, figure=skewness)


def are_too_few(count: Scalar, confidence: Scalar) -> Array:
    """``count`` draws lie in the tail."""
    return ~(count >= RUNS_IN_TAIL * strictness(confidence) - 1e-9)


def check_reach(
    found: Diagnostics, too_few: Array, tail: Scalar, present: Array, draws: Array
) -> Diagnostics:
    """Record why ``too_few`` draws lie in the tail, if that is so."""
    found = found.failing(Failure.LIMIT_OUT_OF_REACH, too_few & (tail < OUT_OF_REACH))
    runs, count = jnp.sum(present, dtype=float), count_draws(present, draws)
    found = found.failing(Failure.TOO_FEW_DRAWS, too_few & (count < runs), runs=runs, figure=count)
    return found.failing(Failure.TAIL_NOT_REACHED, too_few, figure=tail)
