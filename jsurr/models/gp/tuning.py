"""The search for a Gaussian process's likeliest parameters."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float

from jsurr.models.gp.kernel_runs import KernelRuns
from jsurr.models.gp.process import Parameters, likelihood, solve
from jsurr.numerics.bounded_newton import RIDGE, Box, Quadratic, minimise_in_box
from jsurr.numerics.implicit import implicit_solution

# Length scales run from 0.01 to 1,100 standard deviations, and noise up to 20 times the signal.
# Longer scales would suit an inert input, but the likelihood then also flattens weak, curved ones.
LOG_THETA_BOUNDS = (-14.0, 9.0)
LOG_NUGGET_BOUNDS = (-35.0, 3.0)
# In nats for each run. A start so far behind hardly ever wins, unless warps are tuned too.
HOPELESS_LAG = 1.5
# Beyond twice this, the starts compete on so many runs or a third, and the winner meets them all.
# On 200 runs of measured data, the wrong start won.
EXPLORING_RUNS = 450
# Tuning costs about a hundred factorisations, and gains little from more runs than these.
TUNING_RUNS = 1250


class Prior(NamedTuple):
    """A normal distribution of the flattened parameters."""

    mean: Float[Array, " p"]
    precision: Float[Array, "p p"]

    def added_to(self, local: Quadratic, flat: Float[Array, " p"]) -> Quadratic:
        pull = self.precision @ (flat - self.mean)
        penalty = Quadratic((flat - self.mean) @ pull / 2, pull, self.precision)
        return jax.tree.map(jnp.add, local, penalty)


def flatten(parameters: Any) -> Float[Array, " p"]:
    return ravel_pytree(parameters)[0]


def tune(
    runs: KernelRuns,
    lower: Parameters,
    upper: Parameters,
    starts: Sequence[Parameters],
    screened_starts: Sequence[Parameters] = (),
    prior: Prior | None = None,
) -> Parameters:
    """The mode within the bounds, differentiable in the runs.

    The search descends from each of ``starts``, and from the likeliest of ``screened_starts``.
    """
    least, unflatten = ravel_pytree(lower)
    box = Box(least, flatten(upper))

    def objective(flat: Array, runs: KernelRuns, prior: Prior | None) -> Quadratic:
        local = likelihood(unflatten(flat), runs).local
        return local if prior is None else prior.added_to(local, flat)

    def stationarity(flat: Array, data: tuple[KernelRuns, Box, Any], free: Array) -> Array:
        runs, box, prior = data
        gradient = objective(flat, runs, prior).gradient + RIDGE * flat
        bound = jnp.where(2 * flat > box.lower + box.upper, box.upper, box.lower)
        return jnp.where(free, gradient, flat - bound)

    points = jnp.stack([flatten(each) for each in (*starts, *screened_starts)])
    points = jnp.clip(points, box.lower[None], box.upper[None])
    points, fixed_runs, fixed_box, fixed_prior = jax.lax.stop_gradient((points, runs, box, prior))
    points, screened = points[: len(starts)], points[len(starts) :]
    count = len(runs.values)
    few = fixed_runs.subset(max(EXPLORING_RUNS, count // 3) if count > 2 * EXPLORING_RUNS else None)
    if screened_starts:
        costs = jax.lax.map(lambda flat: solve(unflatten(flat), few).cost, screened)
        points = jnp.vstack([points, screened[jnp.nanargmin(costs)]])

    def search(runs: KernelRuns, points: Array) -> tuple[Array, Array]:
        lag = HOPELESS_LAG * runs.size if prior is None else jnp.inf
        return minimise_in_box(
            lambda flat: objective(flat, runs, fixed_prior), points, fixed_box, lag
        )

    best, free = search(few, points)
    if few is not fixed_runs:
        best, free = search(fixed_runs, best[None])
    return unflatten(implicit_solution(stationarity, best, (runs, box, prior), free))
