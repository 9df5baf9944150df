"""Kriging that also learns a warp of each input and of the output, and how the inputs interact."""

import dataclasses
from typing import Any, cast

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import block_diag
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_count
from jsurr.core.model import Model
from jsurr.core.wrapper import OutputWrapper
from jsurr.kernels import RADIAL_CORRELATIONS, RadialKernel, as_kernel
from jsurr.models.gp.kernel_runs import KernelRuns, standardise
from jsurr.models.gp.posterior import KrigingSurrogate
from jsurr.models.gp.process import Parameters, solve
from jsurr.models.gp.scaled_kernels import Interacting
from jsurr.models.gp.tuning import LOG_NUGGET_BOUNDS, Prior, flatten, tune
from jsurr.models.gp.warps import MAX_STRENGTH, unwarp, warp
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.numerics.scaling import Scaling

# Priors as (mean, spread between the inputs, spread of their common level), for inputs and an
# output that run from 0 to 1. On test functions, the errors hardly depend on the spreads.
LOG_THETA_PRIOR = (0.0, 2.0, 2.0)
LOGIT_SHARE_PRIOR = (-1.0, 2.5, 2.5)
INPUT_WARP_PRIOR = (0.0, 0.7, 0.0)
LOG_NUGGET_PRIOR = (-16.0, 8.0, 0.0)
OUTPUT_WARP_PRIOR = (0.0, 2.0, 0.0)
# Starts, as (log theta for one input, log nugget). Of the rough ones, the likeliest is refined.
SMOOTH_START = (0.0, -14.0)
ROUGH_STARTS = ((2.5, -7.0), (0.0, -2.5), (2.5, -1.5))


class WarpedSurrogate(OutputWrapper):
    """Its ``base`` is the Kriging of the warped output."""

    y_scaling: Scaling  # from the runs' least and largest output to 0 and 1
    strength: Scalar

    def from_base(self, values: Array) -> Array:
        return self.y_scaling.restore(unwarp(values, self.strength))


class WarpedKriging(Model[WarpedSurrogate]):
    """Kriging for outputs that are simple in other coordinates, such as power laws and sums.

    Each input and the output pass through a shifted logarithm whose strength is tuned, and the
    kernel spans everything from a sum over the inputs to a product. With three parameters an
    input, it takes the mode under weak priors in place of the maximum likelihood.

    Args:
        kernel: each input's correlation: ``"gaussian"``, ``"matern52"``, ``"matern32"``, or a
            ``js.kernels.RadialKernel``.
        tuning_runs: if there are more runs than this, that many of them tune the parameters.
    """

    kernel: str | RadialKernel = eqx.field(static=True)
    tuning_runs: int | None = eqx.field(static=True)

    def __init__(
        self, kernel: str | RadialKernel = "gaussian", *, tuning_runs: int | None = None
    ) -> None:
        self.kernel = kernel
        as_kernel(kernel, RADIAL_CORRELATIONS, RadialKernel)
        self.tuning_runs = None if tuning_runs is None else as_count("tuning_runs", tuning_runs, 5)

    @property
    def _shape(self) -> RadialKernel:
        return as_kernel(self.kernel, RADIAL_CORRELATIONS, RadialKernel)

    def train(self, x: Array, y: Array, weights: Array) -> WarpedSurrogate:
        frame, runs = standardise(x, y, weights, ResponseSurface(0), scale=Scaling.of_range)
        parameters = self._tune(runs.subset(self.tuning_runs))
        fit = solve(parameters, runs)
        diagnostics = runs.diagnose(fit.ridge * fit.amplitudes, jnp.asarray(False))
        unscaled = dataclasses.replace(frame, y_scaling=Scaling(jnp.zeros(()), jnp.ones(())))
        tuned = 3 * runs.varying + 2
        process = KrigingSurrogate.of(diagnostics, unscaled, runs, parameters, fit, tuned)
        return WarpedSurrogate(
            diagnostics, process, frame.y_scaling, jnp.asarray(parameters.strength)
        )

    def screening_error(self, fitted: WarpedSurrogate, x: Array, y: Array, weights: Array) -> Array:
        values, process = fitted.y_scaling(y), cast(KrigingSurrogate, fitted.base)
        held_out = unwarp(warp(values, fitted.strength) - process.frozen_errors(), fitted.strength)
        errors = fitted.y_scaling.unit * (values - held_out)
        return process.screening_error(errors, weights)

    def _tune(self, runs: KernelRuns) -> Parameters:
        dimension = runs.points.shape[1]

        def parameters(
            theta: Any, share: Any, strength: Any, nugget: Any, y_strength: Any
        ) -> Parameters:
            theta, share, strength = (
                jnp.full(dimension, each, float) for each in (theta, share, strength)
            )
            kernel = Interacting(theta, share, strength, self._shape)
            return Parameters(kernel, jnp.asarray(nugget, float), jnp.asarray(y_strength, float))

        priors = (LOG_THETA_PRIOR, LOGIT_SHARE_PRIOR, INPUT_WARP_PRIOR)
        priors += (LOG_NUGGET_PRIOR, OUTPUT_WARP_PRIOR)
        precisions = [
            np.linalg.inv(apart**2 * np.eye(size) + together**2)
            for (_, apart, together), size in zip(priors, [dimension] * 3 + [1, 1], strict=True)
        ]
        prior = Prior(flatten(parameters(*(each[0] for each in priors))), block_diag(*precisions))
        lower = parameters(-14.0, -25.0, -MAX_STRENGTH, LOG_NUGGET_BOUNDS[0], -MAX_STRENGTH)
        upper = parameters(12.0, 25.0, MAX_STRENGTH, LOG_NUGGET_BOUNDS[1], MAX_STRENGTH)
        starts = [
            parameters(theta - jnp.log(runs.varying) / 2, LOGIT_SHARE_PRIOR[0], 0.0, nugget, 0.0)
            for theta, nugget in (SMOOTH_START, *ROUGH_STARTS)
        ]
        return tune(runs, lower, upper, starts[:1], starts[1:], prior)

    def workspace(self, runs: int, dimension: int) -> int:
        return 4 * runs * runs * dimension

    @property
    def label(self) -> str:
        return f"WarpedKriging ({self._shape.label})"
