"""Kriging that also learns a warp of each input and of the output, and how the inputs interact."""

import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_choice, as_count
from jsurr.core.given import ModelOfRuns
from jsurr.core.predictive import Gaussian, Transformed
from jsurr.core.screening import Screening
from jsurr.core.wrapper import OutputWrapper
from jsurr.data.runs import Runs
from jsurr.kernels import RADIAL_CORRELATIONS, RadialKernel, as_kernel
from jsurr.models.gp.censoring import tune_censored
from jsurr.models.gp.kernel_runs import Frame, KernelRuns, standardise
from jsurr.models.gp.posterior import KrigingSurrogate
from jsurr.models.gp.process import Parameters, solve, warped_values
from jsurr.models.gp.tuning import tune
from jsurr.models.gp.warped_search import OUTPUT_WARP, Setting, WarpedSearch
from jsurr.models.gp.warps import unwarp
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.numerics.scaling import Scaling

# Starts, as (log theta for one input, log nugget). Of the rough ones, the likeliest is refined.
SMOOTH_START = (0.0, -14.0)
ROUGH_STARTS = ((2.5, -7.0), (0.0, -2.5), (2.5, -1.5))
# A ridge or a censored run leaves the output's warp freer to overfit, so its prior is narrower.
MILD_WARP = OUTPUT_WARP._replace(apart=1.0)
# With censored runs the process variance is tuned too, and the search has one start.
CENSORED_PRECISION = Setting(0.0, 3.0, 0.0, -15.0, 15.0)
CENSORED_NUGGET = Setting(-12.0, 6.0, 0.0, -20.0, 3.0)
CENSORED_START = (0.0, -6.0)


class WarpedSurrogate(OutputWrapper):
    """Its ``base`` is the Kriging of the warped output."""

    y_scaling: Scaling  # from the runs' least and largest output to 0 and 1
    strength: Scalar

    def from_base(self, values: Array) -> Array:
        return self.y_scaling.restore(unwarp(values, self.strength))

    @property
    def output_range(self) -> tuple[Scalar, Scalar]:
        """The warp's pole was tuned, and is no known limit."""
        return self.base.output_range

    def unwarped(self, screening: Screening) -> Screening:
        """From the base's to its own."""

        def variance(mean: Scalar, of_base: Scalar) -> Scalar:
            normal = Gaussian(mean, of_base, jnp.zeros(()))
            return Transformed(normal, self.from_base).variances.model

        variances = jax.vmap(variance)(screening.predictions, screening.variances)
        return screening._replace(
            predictions=self.from_base(screening.predictions), variances=variances
        )


class WarpedKriging(ModelOfRuns[WarpedSurrogate]):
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

    def fit_runs(self, runs: Runs) -> WarpedSurrogate:
        return self.fit_screened(runs)[0]

    def fit_screened(self, runs: Runs) -> tuple[WarpedSurrogate, Screening]:
        frame, own = _standardised(runs)
        few = own.subset(self.tuning_runs)
        search = WarpedSearch.of(
            few, self._shape, self.ridge, output_warp=MILD_WARP if self.ridge else OUTPUT_WARP
        )
        smooth, *rough = (search.start(few, *each) for each in (SMOOTH_START, *ROUGH_STARTS))
        parameters = tune(few, search.lower, search.upper, [smooth], rough, search.prior)
        return _fitted(frame, own, parameters)

    def fit_censored(self, runs: Runs, sides: Array) -> tuple[WarpedSurrogate, Screening]:
        """A run on a floor (side -1) or a ceiling (1) shows only that the response lies beyond."""
        frame, own = _standardised(runs)
        settings = (CENSORED_NUGGET, CENSORED_PRECISION, MILD_WARP)
        search = WarpedSearch.of(own, self._shape, self.ridge, *settings)
        own = own._replace(values=jnp.where(sides == 0, own.values, sides > 0), sides=sides)
        start = search.start(own, *CENSORED_START)
        parameters, own = tune_censored(own, start, search.box, search.prior, self.tuning_runs)
        return _fitted(frame, own, parameters)

    def workspace(self, runs: int, dimension: int) -> int:
        return 4 * runs * runs * dimension

    @property
    def label(self) -> str:
        return f"WarpedKriging ({self._shape.label}{', ridge' * self.ridge})"


def _standardised(runs: Runs) -> tuple[Frame, KernelRuns]:
    return standardise(
        *runs.filled(),
        ResponseSurface(0),
        relative_noise=runs.relative_noise,
        scale=Scaling.of_range,
    )


def _fitted(
    frame: Frame, runs: KernelRuns, parameters: Parameters
) -> tuple[WarpedSurrogate, Screening]:
    fit, strength = solve(parameters, runs), jnp.asarray(parameters.strength)
    diagnostics = runs.diagnose(fit.ridge * fit.amplitudes, jnp.asarray(False))
    unscaled = dataclasses.replace(frame, y_scaling=Scaling(jnp.zeros(()), jnp.ones(())))
    # A censored run tells less than a known one, so there the parameters count for more.
    known = jnp.sum(runs.present & (runs.sides == 0))
    tuned = (3 * runs.varying + 2) * jnp.sqrt(runs.size / jnp.maximum(known, 1))
    process = KrigingSurrogate.of(diagnostics, unscaled, runs, parameters, fit, tuned)
    fitted = WarpedSurrogate(diagnostics, process, frame.y_scaling, strength)
    screening = process.screening(warped_values(strength, runs)[0])
    if runs.noise is not None:
        screening = screening._replace(variances=jnp.abs(screening.variances - runs.noise))
    return fitted, fitted.unwarped(screening)
