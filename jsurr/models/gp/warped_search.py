"""The priors, bounds and starts of a process on warped inputs."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import block_diag
from jaxtyping import Array, Float

from jsurr.kernels import RadialKernel
from jsurr.models.gp.kernel_runs import KernelRuns
from jsurr.models.gp.process import Parameters
from jsurr.models.gp.scaled_kernels import Interacting, Ridged
from jsurr.models.gp.tuning import LOG_NUGGET_BOUNDS, Prior, flatten
from jsurr.models.gp.warps import MAX_STRENGTH, straightening_strength, warp
from jsurr.numerics.bounded_newton import Box
from jsurr.runtime.lapack import cholesky, solve_cholesky


class Setting(NamedTuple):
    """A normal prior within bounds, for one parameter or for one on each input."""

    mean: Any
    apart: float  # the spread between the inputs
    together: float  # the spread of their common level
    least: float
    most: float


# For inputs and an output that run from 0 to 1. On test functions, the spreads hardly matter.
LOG_THETA = Setting(0.0, 2.0, 2.0, -14.0, 12.0)
LOGIT_SHARE = Setting(-1.0, 2.5, 2.5, -25.0, 25.0)
DIRECTION = Setting(0.0, 2.0, 0.0, -50.0, 50.0)
INPUT_WARP = Setting(0.0, 0.7, 0.0, -MAX_STRENGTH, MAX_STRENGTH)
LOG_NUGGET = Setting(-16.0, 8.0, 0.0, *LOG_NUGGET_BOUNDS)
OUTPUT_WARP = Setting(0.0, 2.0, 0.0, -MAX_STRENGTH, MAX_STRENGTH)
# A search starts with a ridge of this many length scales across the runs.
FIRST_RIDGE = 1.5


class WarpedSearch(NamedTuple):
    centre: Parameters
    lower: Parameters
    upper: Parameters
    prior: Prior

    @classmethod
    def of(
        cls,
        runs: KernelRuns,
        shape: RadialKernel,
        ridge: bool,
        nugget: Setting = LOG_NUGGET,
        precision: Setting | None = None,
        output_warp: Setting | None = OUTPUT_WARP,
    ) -> "WarpedSearch":
        # An input that spans decades most likely acts through its logarithm.
        straight = jax.vmap(straightening_strength, (1, None))(runs.points, runs.present)
        by_input = (
            LOG_THETA,
            DIRECTION if ridge else LOGIT_SHARE,
            INPUT_WARP._replace(mean=straight),
        )
        scalars, dimension = (nugget, precision, output_warp), runs.points.shape[1]

        def parameters(field: str) -> Parameters:
            kernel = (jnp.full(dimension, getattr(each, field), float) for each in by_input)
            rest = (each and jnp.asarray(getattr(each, field), float) for each in scalars)
            return Parameters(_kernel(shape, ridge, *kernel), *rest)

        sized = [(each, dimension) for each in by_input] + [(each, 1) for each in scalars if each]
        precisions = [
            np.linalg.inv(each.apart**2 * np.eye(size) + each.together**2) for each, size in sized
        ]
        prior = Prior(flatten(parameters("mean")), block_diag(*precisions))
        return cls(parameters("mean"), parameters("least"), parameters("most"), prior)

    @property
    def box(self) -> Box:
        return Box(flatten(self.lower), flatten(self.upper))

    def start(self, runs: KernelRuns, log_theta: float, log_nugget: float) -> Parameters:
        """``log_theta`` is for one input. With more, each gets a longer length scale."""
        kernel = self.centre.kernel
        thetas = jnp.full_like(kernel.log_theta, log_theta - jnp.log(runs.varying) / 2)
        kernel = dataclasses.replace(kernel, log_theta=thetas)
        if isinstance(kernel, Ridged):
            direction = FIRST_RIDGE * _steepest(runs, kernel.strengths)
            kernel = dataclasses.replace(kernel, log_theta=thetas - 1, direction=direction)
        return self.centre._replace(kernel=kernel, log_nugget=jnp.asarray(log_nugget, float))


def _kernel(
    shape: RadialKernel, ridge: bool, log_theta: Array, second: Array, strengths: Array
) -> Interacting | Ridged:
    if ridge:
        return Ridged(log_theta, shape, direction=second, strengths=strengths)
    return Interacting(log_theta, second, strengths, shape)


def _steepest(runs: KernelRuns, strengths: Array) -> Float[Array, " d"]:
    """The unit direction of a linear fit to the values' ranks, which no warp of them changes."""
    shares, points = runs.present / runs.size, warp(runs.points, strengths[None])
    centred = (points - (shares @ points)[None]) * runs.present[:, None]
    ordered = jnp.sort(jnp.where(runs.present, runs.values, jnp.inf))
    ranks = jnp.searchsorted(ordered, runs.values) / runs.size
    gram = centred.T @ centred + 0.1 * jnp.eye(len(strengths))
    slopes = solve_cholesky(cholesky(gram), ranks @ centred)
    return slopes / jnp.sqrt(slopes @ slopes + 1e-30)
