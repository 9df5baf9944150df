"""Radial basis function networks, with the width and smoothing chosen by leave-one-out."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import as_choice, as_non_negative
from jsurr.core.model import Model
from jsurr.errors import JsurrError
from jsurr.kernels import RADIAL, RadialKernel, as_kernel
from jsurr.models.gp.kernel_runs import INTERPOLATION_TOLERANCE, KernelRuns, KernelSum, standardise
from jsurr.models.gp.scaled_kernels import Radial
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.runtime.lapack import cholesky, eigenpairs, solve_cholesky

# Candidate widths, in units of the runs' root mean square distance from their centre.
WIDTHS = 2.0 ** np.arange(-4, 4)
# Smoothing is relative to the kernel matrix's norm. This much keeps it definite after rounding.
LEAST_SMOOTHING = 1e-14
SMOOTHINGS = np.append(0.0, 10.0 ** np.arange(-12, 0.1, 0.5))


class RBFSurrogate(KernelSum):
    smoothing: Scalar


class RBF(Model[RBFSurrogate]):
    """One radial function about each run, on standardised inputs, plus a polynomial trend.

    Args:
        kernel: ``"gaussian"``, ``"inverse_multiquadric"``, ``"multiquadric"``, ``"matern52"`` or
            ``"matern32"``, whose width is tuned; ``"cubic"`` or ``"thin_plate"``, which have none.
            Or a ``js.kernels.RadialKernel``.
        trend: the degree of the trend: None, 0, 1 or 2.
        smoothing: a ridge, relative to the norm of the kernel matrix. None tunes it; 0 demands a
            fit through every run.
    """

    kernel: str | RadialKernel = eqx.field(static=True)
    trend: int | None = eqx.field(static=True)
    smoothing: float | None

    def __init__(
        self,
        kernel: str | RadialKernel = "gaussian",
        trend: int | None = 1,
        *,
        smoothing: float | None = None,
    ) -> None:
        self.kernel = kernel
        self.trend = as_choice("trend", trend, (None, 0, 1, 2))
        self.smoothing = None if smoothing is None else as_non_negative("smoothing", smoothing)
        least = self._shape.least_trend
        if least is not None and (self.trend is None or self.trend < least):
            raise JsurrError(
                f"The {self._shape.label} kernel needs trend={least} or more to be solvable."
            )

    @property
    def _shape(self) -> RadialKernel:
        return as_kernel(self.kernel, RADIAL, RadialKernel, may_need_trend=True)

    def train(self, x: Array, y: Array, weights: Array) -> RBFSurrogate:
        trend_model = None if self.trend is None else ResponseSurface(self.trend)
        frame, runs = standardise(x, y, weights, trend_model)
        scale, smoothing = self._tune(runs)
        kernel = Radial(jnp.full(x.shape[1], 2 * jnp.log(scale)), self._shape)
        matrix = runs.masked(kernel.matrix(runs.points))
        system, norm = _off_trend_system(matrix, runs)
        ridge = (smoothing + LEAST_SMOOTHING) * norm
        factor = cholesky(system + ridge * jnp.eye(len(x)))
        amplitudes = _off_trend(solve_cholesky(factor, _off_trend(runs.values, runs)), runs)
        trend = (runs.values - matrix @ amplitudes) @ runs.trend
        return RBFSurrogate(
            diagnostics=runs.diagnose(ridge * amplitudes, jnp.asarray(self.smoothing == 0)),
            frame=frame,
            kernel=kernel,
            centres=kernel.centres(runs.points),
            amplitudes=amplitudes,
            trend_coefficients=frame.transform @ trend,
            smoothing=smoothing,
        )

    def _tune(self, runs: KernelRuns) -> tuple[Scalar, Scalar]:
        kernel = self._shape
        scales = 1 / (jnp.sqrt(runs.varying) * (WIDTHS if kernel.has_width else np.ones(1)))
        smoothings = jnp.atleast_1d(SMOOTHINGS if self.smoothing is None else self.smoothing)
        if scales.size == smoothings.size == 1:
            return scales[0], smoothings[0]
        fixed = jax.lax.stop_gradient(runs)
        distances = Radial(jnp.zeros(len(runs.informative)), self._shape).distances(fixed.points)

        def scores(scale: Scalar) -> Array:
            matrix = fixed.masked(kernel.of_squared(distances * scale**2))
            candidates = jax.lax.stop_gradient(smoothings)
            return _press(matrix, fixed, candidates, jnp.asarray(self.smoothing == 0))

        table = jax.lax.map(scores, scales)
        row, column = jnp.unravel_index(jnp.argmin(table), table.shape)
        return scales[row], smoothings[column]

    @property
    def label(self) -> str:
        trend = "" if self.trend == 1 else f", trend {self.trend}"
        return f"RBF ({self._shape.label}{trend})"


def _off_trend(values: Array, runs: KernelRuns) -> Array:
    return values - runs.trend @ (runs.trend.T @ values)


def _off_trend_system(matrix: Array, runs: KernelRuns) -> tuple[Float[Array, "n n"], Scalar]:
    """The kernel matrix on the vectors orthogonal to the trend, made definite on the others."""
    norm = jnp.sqrt(jnp.sum(matrix**2) + 1.0)
    elsewhere = runs.trend @ runs.trend.T + jnp.diag(jnp.where(runs.present, 0.0, 1.0))
    return _off_trend(_off_trend(matrix, runs).T, runs) + norm * elsewhere, norm


def _press(matrix: Array, runs: KernelRuns, smoothings: Array, must_interpolate: Array) -> Array:
    """For each smoothing, the sum of squares of Rippa's errors ``(A^-1 y)_i / (A^-1)_ii``."""
    system, norm = _off_trend_system(matrix, runs)
    eigenvalues, vectors = eigenpairs(system)
    vectors = _off_trend(vectors, runs)
    ridges = (smoothings + LEAST_SMOOTHING) * norm
    gains = 1 / (jnp.maximum(eigenvalues, 0.0)[:, None] + ridges[None])
    amplitudes = vectors @ ((runs.values @ vectors)[:, None] * gains)
    # A run that alone fixes a term of the trend has no error, whatever the settings.
    informative = runs.present & (jnp.sum(runs.trend**2, axis=1) < 1 - 1e-9)
    errors = jnp.where(informative[:, None], amplitudes / (vectors**2 @ gains), 0.0)
    misses = jnp.max(jnp.abs(amplitudes), axis=0) * ridges > INTERPOLATION_TOLERANCE / 10
    return jnp.where(must_interpolate & misses, jnp.inf, jnp.sum(errors**2, axis=0))
