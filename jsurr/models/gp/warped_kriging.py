"""Kriging that also learns a warp of each input and of the output, and how the inputs interact."""

import dataclasses
from typing import cast

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_choice, as_count
from jsurr.core.model import Model
from jsurr.core.wrapper import OutputWrapper
from jsurr.kernels import RADIAL_CORRELATIONS, RadialKernel, as_kernel
from jsurr.models.gp.kernel_runs import KernelRuns, standardise
from jsurr.models.gp.posterior import KrigingSurrogate
from jsurr.models.gp.process import Parameters, solve
from jsurr.models.gp.tuning import tune
from jsurr.models.gp.warped_search import WarpedSearch
from jsurr.models.gp.warps import unwarp, warp
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.numerics.scaling import Scaling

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
        ridge: in place of that kernel, a radial one on the inputs and on a tuned linear
            combination of them. It suits a response that changes fastest across the inputs' axes.
        tuning_runs: if there are more runs than this, that many of them tune the parameters.
    """

    kernel: str | RadialKernel = eqx.field(static=True)
    ridge: bool = eqx.field(static=True)
    tuning_runs: int | None = eqx.field(static=True)

    def __init__(
        self,
        kernel: str | RadialKernel = "gaussian",
        *,
        ridge: bool = False,
        tuning_runs: int | None = None,
    ) -> None:
        self.kernel, self.ridge = kernel, as_choice("ridge", ridge, (False, True))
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
        held_out = unwarp(
            warp(values, fitted.strength) - process.frozen_leave_one_out()[0], fitted.strength
        )
        errors = fitted.y_scaling.unit * (values - held_out)
        return process.screening_error(errors, weights)

    def _tune(self, runs: KernelRuns) -> Parameters:
        search = WarpedSearch.of(runs, self._shape, self.ridge)
        smooth, *rough = (search.start(runs, *each) for each in (SMOOTH_START, *ROUGH_STARTS))
        return tune(runs, search.lower, search.upper, [smooth], rough, search.prior)

    def workspace(self, runs: int, dimension: int) -> int:
        return 4 * runs * runs * dimension

    @property
    def label(self) -> str:
        return f"WarpedKriging ({self._shape.label}{', ridge' * self.ridge})"
