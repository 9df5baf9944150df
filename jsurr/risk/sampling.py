"""Adaptive importance sampling of the upper tail of a function of standard normal scores.

Pilot samples climb the tail by the cross-entropy method, and fit a mixture of normals to each
stage. The sample is then drawn afresh from all stages and the plain distribution together. So it is
unbiased but for its normalisation, no weight is large, and it resolves every level on the way.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import logsumexp, ndtri
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.checks.values import as_count
from jsurr.errors import JsurrError
from jsurr.inputs.designs import sobol_replicates
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.risk.measure import Measure

REPLICATES = 16
LEAST_SAMPLES, MOST_SAMPLES = 2**12, 2**22
# A stage keeps the top eighth of its pilot, which is about 1.4 standard deviations further out.
STAGES, ELITE_SHARE, PILOT_SHARE, LARGEST_PILOT = 6, 8, 8, 8192
# Several separate regions can fail, as in a series system.
COMPONENTS, CLUSTERING_STEPS = 16, 5
# A wide normal finds the regions that the earlier stages gave no hint of.
WIDE_SPREAD, WIDE_SHARE_OF_PILOT = 2.0, 0.25
PLAIN_SHARE, WIDE_SHARE = 0.35, 0.05
# Stages go on until they are this much rarer than the tail in question.
OVERSHOOT = 4
# Clustering picks out noise, so an offset counts only beyond this many times its variance.
NOISE_ALLOWANCE = 2.0


class Sample(NamedTuple):
    """Independent replicates, whose weights each sum to 1."""

    scores: Float[Array, "replicates m d"]
    weights: Float[Array, "replicates m"]


class Mixture(NamedTuple):
    """Of round normals."""

    means: Float[Array, "k d"]
    spreads: Float[Array, " k"]
    shares: Float[Array, " k"]

    @classmethod
    def centred(cls, dimension: int, spread: float, share: float, count: int = 1) -> "Mixture":
        spreads, shares = jnp.full(count, spread), jnp.full(count, share / count)
        return cls(jnp.zeros((count, dimension)), spreads, shares)

    def joined(self, *others: "Mixture") -> "Mixture":
        return jax.tree.map(lambda *parts: jnp.concatenate(parts), self, *others)

    def log_densities(self, points: Float[Array, "m d"]) -> Float[Array, "m k"]:
        """Each component's, times its share, over the standard normal's."""
        norms, precisions = jnp.sum(points**2, axis=1, keepdims=True), self.spreads[None] ** -2
        squared = norms - 2 * points @ self.means.T + jnp.sum(self.means**2, axis=1)[None]
        heights = jnp.log(self.shares) - points.shape[1] * jnp.log(self.spreads)
        return heights[None] + (norms - precisions * squared) / 2

    def draw(self, levels: Float[Array, "m d+1"]) -> tuple[Array, Array]:
        """Points and their likelihood ratios, from uniform levels."""
        ends = jnp.cumsum(self.shares)
        which = jnp.sum(levels[:, :1] * ends[-1] >= ends[None, :-1], axis=1)
        points = self.means[which] + self.spreads[which, None] * ndtri(levels[:, 1:])
        return points, self.likelihood_ratios(points)

    def likelihood_ratios(self, points: Float[Array, "m d"]) -> Float[Array, " m"]:
        """The standard normal's density over the mixture's."""
        return jnp.sum(self.shares) * jnp.exp(-logsumexp(self.log_densities(points), axis=1))


class _Stage(NamedTuple):
    mixture: Mixture
    probability: Scalar  # of the region that the mixture was fitted to
    tails: Float[Array, " measures"]  # each measure's tail share, as far as it is known


def as_samples(samples: Any) -> int:
    """Rounded up to a power of 2, at which Sobol points are balanced."""
    if as_count("samples", samples, LEAST_SAMPLES) > MOST_SAMPLES:
        raise JsurrError(
            f"samples must be at most {MOST_SAMPLES:,}, not {samples:,}. "
            "Average the results of several keys."
        )
    return 1 << (int(samples) - 1).bit_length()


def plain_resolution(samples: int) -> float:
    """The probability of a region that gets one point, even if the adaptation never finds it."""
    return 1 / (PLAIN_SHARE * samples)


def sample_tail(
    function: Callable[[Float[Array, "m d"]], Float[Array, " m"]],
    dimension: int,
    measures: Sequence[Measure],
    samples: int,
    key: PRNGKeyArray,
) -> tuple[Sample, Mixture]:
    """A weighted sample that suits these measures of the upper tail, and what it was drawn from."""
    pilot_key, final_key = jax.random.split(key)
    size = min(samples // PILOT_SHARE, LARGEST_PILOT)
    wide = Mixture.centred(dimension, WIDE_SPREAD, WIDE_SHARE_OF_PILOT / (1 - WIDE_SHARE_OF_PILOT))

    def climb(last: _Stage, levels: Array) -> _Stage:
        points, ratios = last.mixture.joined(wide).draw(levels)
        values = jnp.nan_to_num(jax.lax.stop_gradient(function(points)), nan=-jnp.inf)
        weights = ratios / size
        _, elite = jax.lax.top_k(values, size // ELITE_SHARE)
        tails = jax.lax.stop_gradient(jnp.stack([m.tail_share(values, weights) for m in measures]))
        # A later pilot has few points near a tail that has been passed.
        tails = jnp.where(OVERSHOOT * last.probability < last.tails, last.tails, tails)
        return _Stage(fit_mixture(points[elite], weights[elite]), jnp.sum(weights[elite]), tails)

    def step(last: _Stage, levels: Array) -> tuple[_Stage, tuple[_Stage, Array]]:
        needed = OVERSHOOT * last.probability >= jnp.min(last.tails)
        stage = jax.lax.cond(needed, climb, lambda last, _: last, last, levels)
        return stage, (stage, needed)

    plain = Mixture.centred(dimension, 1.0, 1.0, COMPONENTS)
    start = _Stage(plain, jnp.ones(()), jnp.zeros(len(measures)))
    pilots = sobol_replicates(STAGES, size, dimension + 1, pilot_key)
    last, (stages, used) = jax.lax.scan(step, start, pilots)
    shares = (1 - PLAIN_SHARE - WIDE_SHARE) * _relevance(stages.probability, used, last.tails)
    climbed = stages.mixture._replace(shares=stages.mixture.shares * shares[:, None])
    mixture = Mixture.centred(dimension, 1.0, PLAIN_SHARE).joined(
        Mixture.centred(dimension, WIDE_SPREAD, WIDE_SHARE),
        jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), climbed),
    )
    levels = sobol_replicates(REPLICATES, samples // REPLICATES, dimension + 1, final_key)
    scores, ratios = jax.lax.map(mixture.draw, levels)
    return Sample(scores, ratios / jnp.sum(ratios, axis=1, keepdims=True)), mixture


def _relevance(probabilities: Array, used: Array, tails: Array) -> Float[Array, " stages"]:
    """Each measure shares its points among the stages that are about as rare as its tail."""
    depths, targets = (ndtri(jnp.clip(each, 1e-30, 0.2)) for each in (probabilities, tails))
    closeness = jnp.where(used[None], -((depths[None] - targets[:, None]) ** 2) / 2, -jnp.inf)
    return jnp.mean(jax.nn.softmax(closeness, axis=1), axis=0)


def fit_mixture(points: Float[Array, "m d"], weights: Float[Array, " m"]) -> Mixture:
    """The weighted likelihood's mixture, with offsets that could be noise shrunk away."""
    dimension, weights = points.shape[1], weights / jnp.sum(weights)

    def shrunk(offset: Array, shares: Array) -> Array:
        noise = NOISE_ALLOWANCE * dimension * (shares @ shares)
        return offset * jnp.maximum(1 - noise * safe_reciprocal(offset @ offset), 0.0)

    def memberships(mixture: Mixture) -> Float[Array, "k m"]:
        return (jax.nn.softmax(mixture.log_densities(points), axis=1) * weights[:, None]).T + 1e-300

    def improve(_: Any, mixture: Mixture) -> Mixture:
        members = memberships(mixture)
        shares = jnp.sum(members, axis=1)
        return mixture._replace(means=members @ points / shares[:, None], shares=shares)

    def add_farthest(squared: Array, _: None) -> tuple[Array, Array]:
        seed = points[jnp.argmax(squared * weights**0.25)]
        return jnp.minimum(squared, jnp.sum((points - seed[None]) ** 2, axis=1)), seed

    seeds = jax.lax.scan(add_farthest, jnp.full(len(points), 1e6), length=COMPONENTS)[1]
    mixture = Mixture.centred(dimension, 1.0, 1.0, COMPONENTS)._replace(means=seeds)
    members = memberships(jax.lax.fori_loop(0, CLUSTERING_STEPS, improve, mixture))
    shares, centre = jnp.sum(members, axis=1), weights @ points
    means = shrunk(centre, weights)[None] + jax.vmap(
        lambda own: shrunk(own @ points - centre, own)
    )(members / shares[:, None])
    squared = jnp.sum((points[None] - means[:, None]) ** 2, axis=2)
    spreads = jnp.sqrt(jnp.maximum(jnp.sum(members * squared, axis=1) / shares / dimension, 1.0))
    # A region that is rare now may matter most further out.
    shares = jnp.sqrt(shares)
    return Mixture(means, spreads, shares / jnp.sum(shares))
