"""A Gaussian process of which some values are known only to lie beyond a limit.

A censored row holds that limit as its value, which no warp of the output moves.

Expectation propagation (Minka 2001) replaces each such run by a normal pseudo-observation, a
site. At its fixed point the likelihood's gradient is that of the sites, so each round updates
the sites and takes one Newton step in the parameters, from one factorisation.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jax.scipy.special import log_ndtr
from jax.scipy.stats import norm
from jaxtyping import Array, Float, Scalar

from jsurr.models.gp.kernel_runs import KernelRuns
from jsurr.models.gp.process import Parameters, likelihood
from jsurr.models.gp.tuning import Prior, flatten
from jsurr.numerics.bounded_newton import Box, newton_step
from jsurr.trees import is_finite, select

# The longest step in each round. The sites settle before the first, and after the last.
STILL, SETTLING_ROUNDS = 1e-9, 10
RADII = np.concatenate([np.full(3, STILL), np.geomspace(1.0, 0.1, 24), np.full(3, STILL)])
# All sites move at once, so each goes only this share of its way.
DAMPING = 0.5
# A site takes at least this share of the variance at its run, and leaves at least as much.
LEAST_SHARE = 1e-4


class _Sites(NamedTuple):
    precisions: Float[Array, " n"]
    weighted_means: Float[Array, " n"]


def _sites(mean: Array, variance: Array, runs: KernelRuns) -> _Sites:
    """What gives a normal distribution the mean and variance that truncating it would."""
    std = jnp.sqrt(variance)
    score = runs.sides * (mean - runs.values) / std
    hazard = jnp.exp(norm.logpdf(score) - log_ndtr(score))
    share = jnp.clip(hazard * (hazard + score), LEAST_SHARE, 1 - LEAST_SHARE)
    precisions = share / ((1 - share) * variance)
    return _Sites(precisions, precisions * (mean + runs.sides * std * hazard / share))


def tune_censored(
    runs: KernelRuns, start: Parameters, box: Box, prior: Prior, tuning_runs: int | None
) -> tuple[Parameters, KernelRuns]:
    """The parameters, and the runs with sites for the censored ones. Neither has a gradient."""
    few = runs.subset(tuning_runs)
    parameters, sited = _propagate(few, start, box, prior, RADII)
    if few is runs:
        return parameters, sited
    return _propagate(runs, parameters, box, prior, np.full(SETTLING_ROUNDS, STILL))


def _propagate(
    runs: KernelRuns, start: Parameters, box: Box, prior: Prior, radii: np.ndarray
) -> tuple[Parameters, KernelRuns]:
    latent, unflatten = runs.present & (runs.sides != 0), ravel_pytree(start)[1]

    def with_sites(runs: KernelRuns, sites: _Sites) -> KernelRuns:
        values = jnp.where(latent, sites.weighted_means / sites.precisions, runs.values)
        return runs._replace(values=values, noise=latent / sites.precisions)

    def advance(state: tuple[Array, _Sites], radius: Scalar) -> tuple[tuple[Array, _Sites], None]:
        flat, sites = state
        own = with_sites(fixed, sites)
        local, errors, variances = likelihood(unflatten(flat), own)
        cavity = jnp.maximum(variances - latent / sites.precisions, LEAST_SHARE**2 * variances)
        wanted = _sites(own.values - errors, cavity, fixed)
        moved = jax.tree.map(lambda old, new: old + DAMPING * (new - old), sites, wanted)
        step = newton_step(prior.added_to(local, flat), flat, box, radius)
        following = (jnp.clip(flat + step, box.lower, box.upper), select(latent, moved, sites))
        return select(is_finite(following), following, state), None

    fixed, start, prior = jax.lax.stop_gradient((runs, start, prior))
    assert start.log_precision is not None
    variance = jnp.full(len(latent), jnp.exp(-start.log_precision))
    first = (flatten(start), _sites(fixed.values, variance, fixed))
    (flat, sites), _ = jax.lax.scan(advance, first, jnp.asarray(radii))
    return unflatten(flat), with_sites(runs, sites)
