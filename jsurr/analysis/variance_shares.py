"""Estimators of shares of the variance, which compare the output at pairs of points.

For two points that share some inputs, half the mean squared difference of their outputs is the
variance that those inputs leave unexplained. With a heavy tail a few plain points decide that
mean, so the first point of each pair can be drawn where the variance is.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Scalar

from jsurr.inputs.designs import sobol_replicates
from jsurr.inputs.joint import Inputs
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.risk import sampling
from jsurr.risk.sampling import REPLICATES, Mixture, fit_mixture
from jsurr.runtime.batching import batched_map
from jsurr.runtime.lapack import cholesky, solve_lower

# A standard deviation below this share of the mean is rounding.
ROUNDING = 1e-13
# A variance that rests on fewer points than this has error bars that cannot be trusted.
LEAST_POINTS = 200
# A share with a larger standard error cannot rank the inputs.
LARGEST_ERROR = 0.05
# No set of runs supports a variance that comes mostly from cases this rare.
RAREST = 1e-7

Predict = Callable[[Array], Array]


class Estimate(NamedTuple):
    """Shares, which are NaN if the output is constant or the sample does not settle them."""

    variance: Scalar
    shares: Float[Array, "kinds d"]
    errors: Float[Array, "kinds d"]

    @property
    def unsettled(self) -> Array:
        return (self.variance > 0) & jnp.any(jnp.isnan(self.shares), axis=(-2, -1))


def unless_rounding(variance: Scalar, mean: Scalar) -> Scalar:
    return jnp.where(variance <= (ROUNDING * mean) ** 2, 0.0, variance)


def plain_sobol(predict: Predict, inputs: Inputs, key: PRNGKeyArray, samples: int) -> Estimate:
    """Saltelli's estimator of the first indices, and Jansen's of the total ones."""
    dimension = len(inputs)
    # Point A, point B, and A with each input in turn taken from B.
    from_b = np.vstack([np.zeros(dimension), np.ones(dimension), np.eye(dimension)]) > 0

    def evaluate(levels: Float[Array, "m 2d"]) -> Float[Array, "d+2 m"]:
        a, b = inputs.from_unit(levels[:, ::2]), inputs.from_unit(levels[:, 1::2])
        return _mixed_values(predict, a, b, from_b)

    levels = sobol_replicates(REPLICATES, samples // REPLICATES, 2 * dimension, key)
    values = jax.lax.map(evaluate, levels)
    mean = jnp.mean(values[:, :2])
    a, b, mixed = jnp.split(values - mean, [1, 2], axis=1)
    variances = jnp.mean(a**2 + b**2, axis=(1, 2)) / 2
    first, total = jnp.mean(b * (mixed - a), axis=2), jnp.mean((mixed - a) ** 2, axis=2) / 2
    settled = _rests_on_many((values[:, :2] - mean) ** 2)
    return _estimate(jnp.stack([first, total], axis=1), variances, mean, settled)


def weighted_sobol(predict: Predict, inputs: Inputs, key: PRNGKeyArray, samples: int) -> Estimate:
    """Jansen's estimators of both, with point A drawn where the variance is."""
    dimension, one_input = len(inputs), np.eye(len(inputs))
    # Point A, point B, A with each input taken from B, and B with each input taken from A.
    from_b = np.vstack([np.zeros(dimension), np.ones(dimension), one_input, 1 - one_input]) > 0
    mixture_key, key = jax.random.split(key)
    mixture = _variance_mixture(predict, inputs, mixture_key)

    def evaluate(levels: Float[Array, "m 2d+1"]) -> tuple[Float[Array, "2d+2 m"], Array]:
        scores, ratios = mixture.draw(levels[:, ::2])
        a, b = inputs.from_normal(scores), inputs.from_unit(levels[:, 1::2])
        return _mixed_values(predict, a, b, from_b), ratios

    levels = sobol_replicates(REPLICATES, samples // REPLICATES, 2 * dimension + 1, key)
    values, ratios = jax.lax.map(evaluate, levels)
    unexplained, mean, settled = _weighted_differences(values[:, 0], values[:, 1:], ratios)
    variances, total, without = jnp.split(unexplained, [1, dimension + 1], axis=1)
    return _estimate(jnp.stack([variances - without, total], 1), variances[:, 0], mean, settled)


def plain_shapley(predict: Predict, inputs: Inputs, key: PRNGKeyArray, samples: int) -> Estimate:
    dimension = len(inputs)

    def gains(levels: Float[Array, " 3d"]) -> tuple[Array, Scalar]:
        order = jnp.argsort(levels[2::3])
        kept, fresh = ndtri(levels[::3])[order], ndtri(levels[1::3])[order]
        values = predict(_path(inputs, order, kept, fresh))
        unexplained = (values - values[-1]) ** 2 / 2
        return -jnp.diff(unexplained)[jnp.argsort(order)], values[-1]

    levels = sobol_replicates(REPLICATES, samples // REPLICATES, 3 * dimension, key)
    parts, values = batched_map(gains, jax.lax.collapse(levels, 0, 2), 256 * (dimension + 1))
    parts, mean = jnp.mean(parts.reshape(REPLICATES, -1, dimension), axis=1), jnp.mean(values)
    settled = _rests_on_many((values - mean) ** 2)
    return _estimate(parts[:, None], jnp.sum(parts, axis=1), mean, settled)


def weighted_shapley(predict: Predict, inputs: Inputs, key: PRNGKeyArray, samples: int) -> Estimate:
    """The same, with the point that each path leads to drawn where the variance is."""
    dimension = len(inputs)
    mixture_key, key = jax.random.split(key)
    mixture = _variance_mixture(predict, inputs, mixture_key)

    def along_path(levels: Float[Array, " 3d+1"]) -> tuple[Array, Array, Scalar]:
        scores, ratios = mixture.draw(levels[None, ::3])
        order = jnp.argsort(levels[2::3])
        if inputs.copula is None:
            kept = scores[0, order]
        else:
            kept = solve_lower(_copula_in_order(inputs, order), (inputs.copula @ scores[0])[order])
        values = predict(_path(inputs, order, kept, ndtri(levels[1::3])))
        return values, jnp.argsort(order), ratios[0]

    levels = sobol_replicates(REPLICATES, samples // REPLICATES, 3 * dimension + 1, key)
    paths = batched_map(along_path, jax.lax.collapse(levels, 0, 2), 256 * (dimension + 1))
    values, places, ratios = (each.reshape(*levels.shape[:2], *each.shape[1:]) for each in paths)
    ends = values[..., -1]
    mean = jnp.average(ends, weights=ratios)
    unexplained = ratios[..., None] * _own_part(ends[..., None] - mean, values - mean)
    parts = jnp.mean(jnp.take_along_axis(-jnp.diff(unexplained), places, axis=-1), axis=1)
    settled = _weighted_variance_settles((ends - mean) ** 2, ratios)
    return _estimate(parts[:, None], jnp.sum(parts, axis=1), mean, settled)


def _mixed_values(predict: Predict, a: Array, b: Array, from_b: Bool[np.ndarray, "k d"]) -> Array:
    return jax.lax.map(lambda mask: predict(jnp.where(mask[None], b, a)), jnp.asarray(from_b))


def _path(inputs: Inputs, order: Array, kept: Array, fresh: Array) -> Float[Array, "d+1 d"]:
    """Point k keeps the first k inputs of the order, and draws the rest afresh given those."""
    known = np.tri(len(inputs) + 1, len(inputs), -1) > 0
    scores = jnp.where(known, kept[None], fresh[None])
    if not inputs.independent:
        scores @= _copula_in_order(inputs, order).T
    return inputs.from_own_scores(scores[:, jnp.argsort(order)])


def _copula_in_order(inputs: Inputs, order: Array) -> Float[Array, "d d"]:
    rows = jnp.asarray(inputs.copula)[order]
    return cholesky(rows @ rows.T)


def _variance_mixture(predict: Predict, inputs: Inputs, key: PRNGKeyArray) -> Mixture:
    """Normal scores in about the proportion ``density (y - mean)^2``, and plain ones too."""
    dimension, size = len(inputs), sampling.LARGEST_PILOT

    def with_plain(fitted: Mixture) -> Mixture:
        share = 1 - sampling.PLAIN_SHARE - sampling.WIDE_SHARE
        return fitted._replace(shares=share * fitted.shares).joined(
            Mixture.centred(dimension, 1.0, sampling.PLAIN_SHARE),
            Mixture.centred(dimension, sampling.WIDE_SPREAD, sampling.WIDE_SHARE),
        )

    def improve(fitted: Mixture, levels: Array) -> tuple[Mixture, None]:
        scores, ratios = with_plain(fitted).draw(levels)
        values = jax.lax.stop_gradient(predict(inputs.from_normal(scores)))
        # The root of each point's part in the variance, so that no single one takes the whole fit.
        parts = jnp.sqrt(ratios) * jnp.abs(values - jnp.average(values, weights=ratios))
        parts, elite = jax.lax.top_k(parts, size // sampling.ELITE_SHARE)
        return fit_mixture(scores[elite], parts), None

    start = Mixture.centred(dimension, 1.0, 1.0, sampling.COMPONENTS)
    pilots = sobol_replicates(sampling.STAGES, size, dimension + 1, key)
    return with_plain(jax.lax.scan(improve, start, pilots)[0])


def _own_part(first: Array, second: Array) -> Array:
    """It has the mean of half the squared difference, and is large only where ``first`` is.

    The two centred outputs are exchangeable, so each can take a part of their squared difference.
    """
    return (first - second) ** 2 * first**2 * safe_reciprocal(first**2 + second**2)


def _weighted_differences(
    first: Float[Array, "r m"], others: Float[Array, "r k m"], ratios: Float[Array, "r m"]
) -> tuple[Float[Array, "r k"], Scalar, Array]:
    """Half the mean squared differences, the output's mean, and whether the variance settles."""
    mean = jnp.average(first, weights=ratios)
    parts = ratios[:, None] * _own_part(first[:, None] - mean, others - mean)
    return jnp.mean(parts, axis=2), mean, _weighted_variance_settles((first - mean) ** 2, ratios)


def _rests_on_many(parts: Array) -> Array:
    """Whether Kish's effective number of the points behind a sum is enough."""
    shares = parts / jnp.sum(parts)
    return LEAST_POINTS * jnp.sum(shares**2) <= 1


def _weighted_variance_settles(squares: Array, ratios: Array) -> Array:
    order = jnp.argsort(-squares.ravel())
    probabilities = ratios.ravel()[order] / ratios.size
    parts = probabilities * squares.ravel()[order]
    from_rarest = jnp.sum(parts, where=jnp.cumsum(probabilities) < RAREST)
    return _rests_on_many(parts) & (2 * from_rarest < jnp.sum(parts))


def _estimate(
    parts: Float[Array, "r kinds d"], wholes: Float[Array, " r"], mean: Scalar, settled: Array
) -> Estimate:
    """The ratios of the replicates' means, and their standard errors."""
    variance = unless_rounding(jnp.mean(wholes), mean)
    divisor = jnp.where(variance > 0, variance, jnp.nan)
    shares = jnp.mean(parts, axis=0) / divisor
    residuals = parts - wholes[:, None, None] * shares[None]
    errors = jnp.std(residuals, axis=0, ddof=1) / (jnp.sqrt(len(parts)) * divisor)
    settled &= jnp.all(errors <= LARGEST_ERROR)
    return Estimate(variance, *(jnp.where(settled, each, jnp.nan) for each in (shares, errors)))
