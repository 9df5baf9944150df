"""Kriging: a polynomial trend plus a Gaussian process, tuned by maximum likelihood."""

import dataclasses
import math
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_choice, as_count, as_entries, as_non_negative
from jsurr.core.given import ModelOfRuns, as_gradients, gradients_of, noise_of
from jsurr.core.screening import Screening
from jsurr.data.redundancy import SHARED, count_distinct
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.kernels import (
    CORRELATIONS,
    RADIAL_CORRELATIONS,
    Kernel,
    ProductKernel,
    RadialKernel,
    Sum,
    as_kernel,
)
from jsurr.models.gp.kernel_runs import Frame, KernelRuns, standardise
from jsurr.models.gp.posterior import KrigingSurrogate
from jsurr.models.gp.process import Parameters, solve
from jsurr.models.gp.scaled_kernels import ScaledKernel, WithSlopes, scaled
from jsurr.models.gp.tuning import LOG_NUGGET_BOUNDS, LOG_THETA_BOUNDS, tune
from jsurr.models.polynomial.least_squares import PolynomialModel, ResponseSurface
from jsurr.numerics.scaling import Scaling

# Starts, as (sum of theta, nugget). One start fails silently on as little as 25 runs of Branin.
SMOOTH_STARTS = ((0.6, 1e-7), (0.06, 1e-4))
# Of these, only the likeliest is refined.
NOISY_STARTS = ((0.06, 0.2), (0.6, 0.2), (6.0, 0.2), (60.0, 0.2))
# With known noise, the logarithm of y's variance over the process's takes the nugget's place.
LOG_PRECISION_BOUNDS = (-30.0, 15.0)


class Kriging(ModelOfRuns[KrigingSurrogate]):
    """Kriging with a length scale for each input and an estimated nugget.

    Args:
        kernel: ``"gaussian"``, ``exp(-r^2 / 2)``, for smooth simulations; ``"matern52"`` or
            ``"matern32"`` for rougher ones. ``r`` is the distance in length scales. DACE's
            products over the inputs are ``"exponential"``, ``"linear"``, ``"spherical"``,
            ``"cubic"`` and ``"spline"``. Or an object from ``js.kernels``, a sum, or your own.
        trend: the degree of the polynomial trend, 0, 1 or 2; or a ``PCE`` or ``SparsePCE``.
        length_scale: one for all inputs or one for each, in the inputs' units. None tunes them.
        nugget: the noise variance as a share of the process variance. None tunes it; 0 demands
            a fit through every run.
        noise_std: the noise's known standard deviation in y's units, for all runs or for each.
        gradients: the simulator's derivatives at the runs, (n, d) or (n, q, d); NaN if unknown.
        tuning_runs: if there are more runs than this, that many of them tune the parameters.
    """

    kernel: str | Kernel = eqx.field(static=True)
    trend: PolynomialModel
    length_scale: Any
    nugget: float | None
    noise_std: Any
    gradients: Any
    tuning_runs: int | None = eqx.field(static=True)

    def __init__(
        self,
        kernel: str | Kernel = "gaussian",
        trend: int | PolynomialModel = 0,
        *,
        length_scale: Any = None,
        nugget: float | None = None,
        noise_std: Any = None,
        gradients: Any = None,
        tuning_runs: int | None = None,
    ) -> None:
        self.kernel = kernel
        if not isinstance(trend, PolynomialModel):
            trend = ResponseSurface(as_choice("trend, unless it is a PCE,", trend, (0, 1, 2)))
        self.trend = trend
        self.nugget = None if nugget is None else as_non_negative("nugget", nugget)
        self.tuning_runs = None if tuning_runs is None else as_count("tuning_runs", tuning_runs, 5)
        self.length_scale = self.noise_std = self.gradients = None
        if length_scale is not None:
            wanted = "positive and finite"
            self.length_scale = as_entries("length_scale", length_scale, _is_length, wanted)
        if noise_std is not None:
            self.noise_std = as_entries("noise_std", noise_std, _is_spread, "finite and at least 0")
        if gradients is not None:
            self.gradients = as_gradients(gradients)

    def __check_init__(self) -> None:
        if self.noise_std is not None and self.nugget is not None:
            raise JsurrError("nugget and noise_std both set the noise. Give one of them.")
        if isinstance(self._shape, Sum) and self.length_scale is not None:
            raise JsurrError(
                "Each term of a sum has its own length scales. Leave out length_scale."
            )
        if self.gradients is not None and not isinstance(self._shape, RadialKernel):
            raise JsurrError(
                f"With gradients, kernel must be one of {', '.join(RADIAL_CORRELATIONS)}, or "
                f"another js.kernels.RadialKernel, not {self._shape.label}."
            )

    @property
    def _shape(self) -> Kernel:
        return as_kernel(self.kernel, CORRELATIONS, Kernel)

    def fit_runs(self, runs: Runs) -> KrigingSurrogate:
        noise_std, slopes = noise_of(runs, self.noise_std), gradients_of(runs, self.gradients)
        return self._fit(*runs.filled(), noise_std, slopes, runs.relative_noise)

    def _fit(
        self,
        x: Array,
        y: Array,
        weights: Array,
        noise_std: Array | None,
        slopes: Array | None,
        relative_noise: Array | None,
    ) -> KrigingSurrogate:
        frame, runs = standardise(
            x,
            y,
            weights,
            self.trend,
            noise_std=noise_std,
            slopes=slopes,
            relative_noise=relative_noise,
        )
        if self.length_scale is None and self.trend == ResponseSurface(0) and slopes is None:
            frame, runs = _with_plain_mean_on_a_grid(frame, runs)
        parameters = self._tune(runs.subset(self.tuning_runs), frame.x_scaling)
        fit = solve(parameters, runs)
        exact = jnp.asarray(self.nugget == 0) if noise_std is None else noise_std == 0
        diagnostics = runs.diagnose((fit.ridge * fit.amplitudes)[: len(y)], exact)
        tuned = runs.varying * (self.length_scale is None) + (self.nugget is None)
        return KrigingSurrogate.of(diagnostics, frame, runs, parameters, fit, tuned)

    def fit_screened(self, runs: Runs) -> tuple[KrigingSurrogate, Screening]:
        fitted = self.fit_runs(runs)
        return fitted, fitted.screening(runs.filled()[1])

    def _tune(self, runs: KernelRuns, scaling: Scaling) -> Parameters:
        def parameters(log_theta: Array | float, log_nugget: Scalar | float) -> Parameters:
            if self.length_scale is not None:
                log_theta = 2 * jnp.log(scaling.unit / self._lengths(len(scaling.unit)))
            if self.nugget is not None:
                log_nugget = jnp.log(self.nugget + math.exp(2 * LOG_NUGGET_BOUNDS[0]))
            kernel = self._kernel(jnp.full(scaling.unit.shape, log_theta))
            size = jnp.asarray(log_nugget, float)
            return Parameters(kernel, *((size, None) if self.noise_std is None else (None, size)))

        def start(total_theta: float, nugget: float) -> Parameters:
            log_nugget = math.log(nugget) if self.noise_std is None else 0.0
            return parameters(jnp.log(total_theta / runs.varying), log_nugget)

        least, most = LOG_THETA_BOUNDS
        shape = self._shape
        if isinstance(shape, ProductKernel) and math.isfinite(shape.longest_distance):
            spans = jnp.maximum(jnp.ptp(runs.points, axis=0), 1.0)
            most = 2 * jnp.log(shape.longest_distance / spans)
        noise = LOG_NUGGET_BOUNDS if self.noise_std is None else LOG_PRECISION_BOUNDS
        lower, upper = parameters(least, noise[0]), parameters(most, noise[1])
        if isinstance(shape, Sum):
            lower, upper = _filled(lower, least), _filled(upper, most)
        if self.length_scale is not None and self.nugget is not None:
            return lower
        smooth, noisy = ([start(*each) for each in kind] for kind in (SMOOTH_STARTS, NOISY_STARTS))
        return tune(runs, lower, upper, smooth, noisy)

    def _kernel(self, log_theta: Array) -> ScaledKernel:
        if self.gradients is not None:
            return WithSlopes(log_theta, as_kernel(self.kernel, CORRELATIONS, RadialKernel))
        return scaled(self._shape, log_theta)

    def _lengths(self, dimension: int) -> Array:
        if self.length_scale.shape not in ((), (dimension,)):
            raise JsurrError(
                f"length_scale has {self.length_scale.size} values, but x has {dimension} columns."
            )
        return self.length_scale

    def workspace(self, runs: int, dimension: int) -> int:
        rows = runs if self.gradients is None else runs * (dimension + 1)
        by_input = self.gradients is not None or not isinstance(self._shape, RadialKernel)
        return 4 * rows * rows * (dimension if by_input else 1)

    @property
    def label(self) -> str:
        trend = f", trend {self.trend.label}"
        if isinstance(self.trend, ResponseSurface):
            trend = f", trend {self.trend.degree}" if self.trend.degree else ""
        return f"Kriging ({self._shape.label}{trend}{', gradients' * (self.gradients is not None)})"


def _with_plain_mean_on_a_grid(frame: Frame, runs: KernelRuns) -> tuple[Frame, KernelRuns]:
    """There the likeliest constant can lie so far off that it shows between the levels."""
    counts = jax.vmap(count_distinct, 1)(jax.lax.stop_gradient(runs.points))
    free = (jnp.max(counts) > SHARED * runs.size) | (jnp.max(counts) == 1)
    runs = runs._replace(trend=free * runs.trend, dropped=jnp.where(free, runs.dropped, 1.0))
    return dataclasses.replace(frame, transform=free * frame.transform), runs


def _filled(parameters: Parameters, bound: Any) -> Parameters:
    """The bounds of log theta serve a share's logit too."""
    kernel = jax.tree.map(lambda leaf: jnp.full_like(leaf, bound), parameters.kernel)
    return parameters._replace(kernel=kernel)


def _is_length(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values > 0)


def _is_spread(values: np.ndarray) -> np.ndarray:
    return np.isfinite(values) & (values >= 0)
