"""How far to lift a surrogate so that its risk is, with a given confidence, at least the truth's.

For any level q, ``Y <= max(g, q) + e`` with ``e = max(Y, q) - max(g, q)``. Below the tail, q does
not change the AVaR of g, so by subadditivity ``AVaR(Y) <= AVaR(g) + AVaR(e)``. Held-out errors
sample e where there are runs. The constants say how e may grow beyond them: they are assumptions,
tested by bench/coverage.py.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, Scalar

from jsurr.bounds.tail_data import SignedRuns, TailData
from jsurr.core.outcomes import Outcomes
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.risk.confidence import average_bound
from jsurr.risk.tails import quantile, tail_mean, upper_tail

# The mean of the errors themselves would be biased by any design but a sample of the inputs.
WIDEST_TAIL = 0.5
# Errors count from a region this many times as likely as the tail, and of at least so many runs.
REGION, REGION_RUNS = 5, 10
# The unseen error is at least this many times that of the two worst runs...
NEXT_RUN_FACTOR = 2.0
# ...and past them it grows with the prediction, times this power of its normal score.
GROWTH_POWER = 4
# A kernel sum varies with the batch by up to this share of its distance from the median.
SAME_PREDICTION = 1e-6


class Margin(NamedTuple):
    """In the units of y."""

    surrogate_error: Scalar
    model_selection: Scalar

    @property
    def total(self) -> Scalar:
        return self.surrogate_error + self.model_selection


def strictness(confidence: Scalar) -> Scalar:
    """How many times as many runs this confidence needs as 95 % does."""
    return jnp.log1p(-confidence) / jnp.log(0.05)


def margin(seen: TailData, tail: Scalar, confidence: Scalar) -> Margin:
    """For a measure that the top ``tail`` of probability decides."""
    tail = jnp.clip(tail, 1e-12, WIDEST_TAIL)
    runs, (values, weights) = seen.runs, seen.outcomes.pooled()
    errors = _errors_near_tail(runs, values, weights, tail)
    unseen = _unseen_error(runs, errors)
    within = average_bound(errors, runs.weights, unseen, tail, confidence, runs.size)
    beyond = unseen * strictness(confidence) * _growth(runs, values, weights, tail)
    if seen.between_levels is not None:
        beyond += _rise(seen.outcomes, tail, strictness(confidence) * seen.between_levels)
    return Margin(jnp.maximum(within, 0.0) + beyond, _instability(seen, tail, confidence))


def _errors_near_tail(runs: SignedRuns, values: Array, weights: Array, tail: Scalar) -> Array:
    region = jnp.maximum(REGION * tail, REGION_RUNS / runs.size)
    floor = jnp.where(region < 1, quantile(values, weights, 1 - region), -jnp.inf)
    return jnp.maximum(runs.y, floor) - jnp.maximum(runs.y - runs.errors, floor)


def _unseen_error(runs: SignedRuns, errors: Array) -> Scalar:
    """The mean of the errors that are larger than any seen."""
    errors = jnp.where(runs.weights > 0, errors, 0.0)
    _, worst_runs = jax.lax.top_k(jnp.where(runs.weights > 0, runs.y, -jnp.inf), 2)
    # Errors that all lie on the safe side still show how far the model can be off.
    third_largest = jax.lax.top_k(jnp.abs(errors), min(3, len(errors)))[0][-1]
    at_the_top = NEXT_RUN_FACTOR * jnp.max(runs.errors[worst_runs])
    return jnp.max(jnp.stack([jnp.max(errors), third_largest, at_the_top]))


def _growth(runs: SignedRuns, values: Array, weights: Array, tail: Scalar) -> Scalar:
    """The tail's mean of how many times the unseen error is added, beyond the worst run."""
    order, shares = upper_tail(values, weights, tail)
    centre = quantile(values, weights, 0.5)
    top = jnp.max(runs.predictions, where=runs.weights > 0, initial=-jnp.inf)
    # The outcomes may include that run, and rounding must not put it beyond itself.
    top += SAME_PREDICTION * jnp.abs(top - centre)
    values, weights = values[order], weights[order]

    def score(probability: Array) -> Array:
        return -ndtri(jnp.clip(probability, 1e-30, 0.3))

    rarer = score(jnp.cumsum(weights) - weights / 2) / score(weights @ (1.0 * (values > top)))
    larger = 1 + (values - top) * safe_reciprocal(jnp.abs(top - centre))
    return shares @ jnp.where(values > top, larger * jnp.maximum(rarer, 1) ** GROWTH_POWER - 1, 0)


def _instability(seen: TailData, tail: Scalar, confidence: Scalar) -> Scalar:
    """What the tail gains if each prediction rises as far as there is reason to doubt it.

    Refits that choose and tune afresh can agree at the runs, and part where there are none. Or they
    all turn back there, as a kernel model does to its mean.
    """
    if seen.refit_spread is None:
        return jnp.zeros(())
    spreads, continued = seen.refit_spread
    straight_on = continued - seen.outcomes.values[: len(continued)]
    return _rise(seen.outcomes, tail, jnp.fmax(ndtri(confidence) * spreads, straight_on))


def _rise(outcomes: Outcomes, tail: Scalar, lifts: Array) -> Scalar:
    """Of the tail's mean, if the first replicates are lifted."""
    values, weights = Outcomes(*(each[: len(lifts)] for each in outcomes)).pooled()
    raised = values + lifts.ravel()
    return jnp.maximum(tail_mean(raised, weights, tail) - tail_mean(values, weights, tail), 0.0)
