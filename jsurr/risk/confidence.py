"""Upper confidence bounds from a small random sample.

n values split the distribution into n + 1 slices whose probabilities are uniform on the simplex,
whatever the distribution. Each bound moves every slice's probability up to the slice's top.
"""

import jax
import jax.numpy as jnp
from jax.scipy.special import betainc, ndtri
from jaxtyping import Array, Float, Scalar

from jsurr.numerics.roots import increasing_root
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.risk.measure import Measure
from jsurr.risk.probabilities import BufferedFailureProbability, FailureProbability
from jsurr.risk.tails import Quantile, quantile

# The slice above the largest value counts as this many of the tail's mean excesses beyond it. An
# exponential tail would need 1; lognormal ones that look tame in a small sample need more.
EXCESSES_BEYOND = 4.0


def effective_size(weights: Float[Array, " n"]) -> Scalar:
    """How many equally weighted values would be as informative. The weights sum to 1."""
    return 1 / (weights @ weights)


def average_bound(
    values: Array,
    weights: Array,
    beyond: Scalar,
    tail: Scalar,
    confidence: Scalar,
    size: Scalar | None = None,
) -> Scalar:
    """For the mean of the top ``tail`` of probability, if the last slice's mean is ``beyond``.

    That mean is at most ``t + E(value - t)+ / tail`` for every t. The expectation is linear in
    the slices' probabilities, so its first three moments are exact, and they give its quantile.
    The values are worth ``size`` independent draws: by default, each is one.
    """
    size = effective_size(weights) if size is None else size
    order = jnp.argsort(values, descending=True)
    depths = jnp.append(0.0, beyond - values[order])
    shares = jnp.append(1.0, size * weights[order]) / (size + 1)
    unit = jax.lax.stop_gradient(jnp.maximum(depths[-1], 1e-300))
    t = depths / unit
    s0, s1, s2, s3 = (jnp.cumsum(shares * t**power) for power in (0, 1, 2, 3))
    mean, square = t * s0 - s1, t**2 * s0 - 2 * t * s1 + s2
    cube = t**3 * s0 - 3 * t**2 * s1 + 3 * t * s2 - s3
    std = safe_sqrt((square - mean**2) / (size + 2))
    third = 2 * (cube - 3 * mean * square + 2 * mean**3) / ((size + 2) * (size + 3))
    skewness = jnp.clip(third * safe_reciprocal(std) ** 3, 1e-3, 2.0)
    # Wilson and Hilferty's quantile of the gamma distribution with that skewness.
    root = 1 + skewness * ndtri(confidence) / 6 - skewness**2 / 36
    excess = mean + std * 2 / skewness * (root**3 - 1)
    return beyond + unit * jnp.min(excess / tail - t)


def _chance_within(probability: Scalar, observed: Array, size: Scalar) -> Array:
    """Clopper and Pearson's confidence that an event with this frequency is no likelier."""
    count = size * jnp.clip(observed, 0.0, 1.0)
    return betainc(count + 1, jnp.maximum(size - count, 1e-9), probability)


def sample_bound(
    measure: Measure, values: Array, weights: Array, confidence: Scalar, size: Scalar | None = None
) -> Scalar:
    """For the measure of the distribution that gave these values, in ``size`` draws.

    It is exact for a failure probability and a quantile, where it may be infinite.
    """
    size = effective_size(weights) if size is None else size
    tail = measure.tail_share(values, weights)
    if isinstance(measure, FailureProbability):
        tail, size, confidence = jax.lax.stop_gradient((tail, size, confidence))
        return increasing_root(lambda p, _: _chance_within(p, tail, size) - confidence, 0.0, 0, 1)
    if isinstance(measure, Quantile):
        order = jnp.argsort(values, descending=True)
        above = jnp.cumsum(weights[order]) - weights[order]
        safe = (_chance_within(tail, above, size) >= confidence) & (weights[order] > 0)
        return jnp.min(jnp.where(safe, values[order], jnp.inf))

    top = jnp.minimum((jnp.sqrt(size) + 1) / size, 0.5)
    excess = weights @ jnp.maximum(values - quantile(values, weights, 1 - top), 0.0) / top
    beyond = jnp.max(values) + EXCESSES_BEYOND * excess
    if isinstance(measure, BufferedFailureProbability):

        def spare(tail: Scalar, data: tuple[Array, ...]) -> Scalar:
            limit, values, weights, size, beyond = data
            return limit - average_bound(values, weights, beyond, tail, confidence, size)

        return increasing_root(spare, (measure.limit, values, weights, size, beyond), 0, 1)
    return average_bound(values, weights, beyond, tail, confidence, size)
