"""Outcomes whose rare tail has been checked by a second method.

Importance sampling can miss a narrow region and show no sign of it. So one replicate of subset
simulation scouts the tail. If it finds points where the importance sample is too thin, the other
replicates follow, and stand in for that sample wherever it is thin.
"""

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.core.outcomes import Outcomes, outcomes_of, signed_by_scores
from jsurr.inputs.joint import Inputs
from jsurr.risk.measure import Measure
from jsurr.risk.sampling import REPLICATES, Sample, plain_resolution, sample_tail
from jsurr.risk.subsets import sample_subsets
from jsurr.risk.tails import upper_tail

# A tail that this many plain points hit has no large part that they all miss.
ENOUGH_HITS = 100
# The importance sample is thin where it would put fewer points than this on a tail's probability.
THIN_HITS = 100
# The scout calls for the other replicates if this share of the tail lies where that sample is thin.
THIN_SHARE = 0.02

Result = TypeVar("Result")


def summarise_tail(
    summarise: Callable[[Outcomes], Result],
    predict: Callable[[Array], Array],
    inputs: Inputs,
    measure: Measure,
    samples: int,
    key: PRNGKeyArray,
) -> tuple[Result, Scalar]:
    """``summarise(outcomes)``, and the relative error of the probability of the measure's tail.

    That error is 0 for a tail that was never in doubt, and inf for one that no point reached.
    """
    function, size = signed_by_scores(predict, inputs, measure.sign), samples // REPLICATES
    sample, mixture = sample_tail(function, len(inputs), [measure], samples, key)
    _, outcomes = outcomes_of(sample, predict, inputs, [measure])
    tail = jax.lax.stop_gradient(measure.tail_share(*outcomes.pooled()))

    def is_thin(scores: Float[Array, "m d"], tail: Scalar) -> Array:
        return THIN_HITS * mixture.likelihood_ratios(scores) > samples * tail

    def replicate(key: Array) -> _Replicate:
        points, weights = sample_subsets(function, len(inputs), measure, size, key)
        own_tail = measure.tail_share(points.values, weights)
        rows, shares = upper_tail(points.values, weights, own_tail)
        in_thin = own_tail * jnp.sum(shares, where=is_thin(points.scores, tail)[rows])
        doubts = (own_tail == 0) | (in_thin > THIN_SHARE * tail)
        return jax.lax.stop_gradient(_Replicate(Sample(points.scores, weights), own_tail, doubts))

    def nothing(_: Array) -> _Replicate:
        empty = Sample(jnp.zeros((size, len(inputs))), jnp.zeros(size))
        return _Replicate(empty, jnp.zeros(()), jnp.array(False))

    def while_in_doubt(in_doubt: Array, index: Array) -> tuple[Array, _Replicate]:
        own_key = jax.random.fold_in(key, REPLICATES + index)
        found = jax.lax.cond(in_doubt, replicate, nothing, own_key)
        return jnp.where(index == 0, found.doubts, in_doubt), found

    rare = (tail < ENOUGH_HITS * plain_resolution(samples)) & jnp.isfinite(outcomes.values[0, 0])
    in_doubt, subsets = jax.lax.scan(while_in_doubt, rare, jnp.arange(REPLICATES))

    def from_both() -> tuple[Result, Scalar]:
        both = jax.tree.map(lambda *parts: jnp.concatenate(parts, axis=1), sample, subsets.sample)
        best_tail = jnp.maximum(tail, jnp.mean(subsets.tail))
        thin = jax.lax.map(lambda scores: is_thin(scores, best_tail), both.scores)
        is_subset = jnp.arange(2 * size)[None] >= size
        weights = jnp.where(thin == is_subset, both.weights, 0.0)
        weights /= jnp.sum(weights, axis=1, keepdims=True)
        _, joined = outcomes_of(Sample(both.scores, weights), predict, inputs, [measure])
        return summarise(joined), _tail_error(joined, measure)

    return jax.lax.cond(in_doubt, from_both, lambda: (summarise(outcomes), jnp.zeros(())))


class _Replicate(NamedTuple):
    """Of subset simulation."""

    sample: Sample
    tail: Scalar  # the probability of the measure's tail
    doubts: Array  # whether it casts doubt on the importance sample


def _tail_error(outcomes: Outcomes, measure: Measure) -> Scalar:
    """The relative standard error of the tail's probability, from the replicates' shares of it."""
    values, weights = outcomes.pooled()
    tail = measure.tail_share(values, weights)
    rows, shares = upper_tail(values, weights, tail)
    by_replicate = jnp.bincount(rows // outcomes.values.shape[1], shares, length=REPLICATES)
    error = jnp.std(by_replicate, ddof=1) * jnp.sqrt(REPLICATES)
    return jax.lax.stop_gradient(jnp.where(tail > 0, error, jnp.inf))
