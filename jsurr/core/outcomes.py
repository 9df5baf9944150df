"""A surrogate's outputs under the inputs' distribution, as a weighted sample."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.core.surrogate import Surrogate, width
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import GOLDEN_RATIO
from jsurr.numerics.scaling import safe_sqrt
from jsurr.risk.measure import Measure
from jsurr.risk.sampling import Sample, sample_tail
from jsurr.runtime.batching import batched_map
from jsurr.runtime.compiling import compiled

# A formula may be undefined far out, as where a normal radius is negative. Such points count as
# harmless while their probability is below this share of the tail's.
UNDEFINED_SHARE = 1e-3
# The noise at a point is taken at so many normal scores, so far apart. They reach 4.5 each way, and
# the trapezoid rule's error at that step is 3e-4.
NOISE_SCORES, NOISE_STEP = 6, 1.5


class Outcomes(NamedTuple):
    """Independent replicates. The values are multiplied by the measures' sign."""

    values: Float[Array, "replicates m"]
    weights: Float[Array, "replicates m"]  # each replicate's sum to 1

    def pooled(self) -> tuple[Array, Array]:
        return self.values.ravel(), self.weights.ravel() / len(self.weights)

    def evaluate(self, measure: Measure, shift: Scalar | float = 0.0) -> Scalar:
        """The measure of the values plus ``shift``."""
        result = measure.evaluate_shifted(*self.pooled(), shift)
        return jnp.where(jnp.isfinite(self.values[0, 0] + shift), result, jnp.nan)

    def standard_error(self, measure: Measure, shift: Scalar | float = 0.0) -> Scalar:
        each = jax.vmap(measure.evaluate_shifted, (0, 0, None))(self.values, self.weights, shift)
        return safe_sqrt(jnp.var(each, ddof=1) / len(each))


@compiled(3, spreads=True)
def sample_outcomes(
    predict: Callable[[Array], Array],
    inputs: Inputs,
    measures: Sequence[Measure],
    samples: int,
    key: PRNGKeyArray,
) -> tuple[Float[Array, "replicates m d"], Outcomes]:
    """Points and their outcomes, which are all NaN if the pytree ``predict`` is unfit.

    The measures share one tail, upper or lower.
    """

    function = signed_by_scores(predict, inputs, measures[0].sign)
    sample, _ = sample_tail(function, len(inputs), measures, samples, key)
    return outcomes_of(sample, predict, inputs, measures)


def signed_by_scores(
    predict: Callable[[Array], Array], inputs: Inputs, sign: float
) -> Callable[[Array], Array]:
    """The output as a function of standard normal scores, with its bad values the large ones."""
    return lambda scores: sign * predict(inputs.from_normal(scores))


def outcomes_of(
    sample: Sample, predict: Callable[[Array], Array], inputs: Inputs, measures: Sequence[Measure]
) -> tuple[Float[Array, "replicates m d"], Outcomes]:
    """The points and the outcomes of a sample of scores."""
    points, weights = inputs.from_normal(sample.scores), sample.weights
    values = measures[0].sign * predict(jax.lax.collapse(points, 0, 2)).reshape(weights.shape)
    defined = jnp.isfinite(values)
    values = jnp.where(defined, values, jnp.min(values, where=defined, initial=jnp.inf))
    tails = [measure.tail_share(*Outcomes(values, weights).pooled()) for measure in measures]
    undefined = jnp.sum(weights, where=~defined) / len(weights)
    fit = undefined <= UNDEFINED_SHARE * jnp.min(jnp.stack(tails)) + 1e-12
    return points, Outcomes(jnp.where(fit, values, jnp.nan), weights)


def with_noise(
    surrogate: Surrogate, sign: float, points: Float[Array, "replicates m d"], outcomes: Outcomes
) -> Outcomes:
    """The outcomes of real runs at the points. A surrogate with no variance knows of no noise."""
    return _with_noise(surrogate, sign, points, outcomes) if surrogate.has_variance else outcomes


@compiled(spreads=True)
def _with_noise(surrogate: Surrogate, sign: float, points: Array, outcomes: Outcomes) -> Outcomes:
    """Each outcome is split among evenly spaced scores of the noise, by their normal density.

    Each point shifts the scores by its own amount, so that together they resolve any tail. Unlike
    random noise, this leaves the sample as it was where there is none.
    """
    replicates, count = outcomes.values.shape
    shifts = jnp.arange(replicates * count) * GOLDEN_RATIO % 1
    steps = np.arange(NOISE_SCORES) - NOISE_SCORES / 2
    scores = NOISE_STEP * (steps[None] + shifts[:, None])

    def at(row: Array) -> Array:
        predictive = surrogate.predictive(row[NOISE_SCORES:])
        return sign * jax.vmap(predictive.noise_quantile)(row[:NOISE_SCORES])

    rows = jnp.hstack([scores, jax.lax.collapse(points, 0, 2)])
    noisy, plain = batched_map(at, rows, width(surrogate)), outcomes.values.reshape(-1, 1)
    # What the outcomes made of an undefined value, or of a failed fit, stands.
    values = jnp.where(jnp.isfinite(noisy + plain), noisy, plain)
    weights = outcomes.weights.reshape(-1, 1) * jax.nn.softmax(-(scores**2) / 2, axis=1)
    return Outcomes(values.reshape(replicates, -1), weights.reshape(replicates, -1))
