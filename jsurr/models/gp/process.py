"""A Gaussian process at given parameters: generalised least squares, and its likelihood.

The trend is profiled out, and so is the process variance unless the noise is known.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.models.gp.kernel_runs import KernelRuns
from jsurr.models.gp.scaled_kernels import ScaledKernel
from jsurr.models.gp.warps import log_slope, warp
from jsurr.numerics.bounded_newton import Quadratic
from jsurr.numerics.inverses import cholesky_inverse
from jsurr.runtime.lapack import cholesky, solve_cholesky, solve_lower

# Keeps the likelihood finite when the trend alone explains the runs.
LEAST_VARIANCE = 1e-26
# Nearer than this share of the range, an output equals the least or the largest.
AT_END = 1e-12


class Parameters(NamedTuple):
    kernel: ScaledKernel
    log_nugget: Scalar  # of noise over process variance; if the noise is known, of 1 over it
    strength: Scalar | None = None  # of the output's warp


class Solution(NamedTuple):
    """``R = L L'`` is the correlation matrix plus ``ridge`` on the diagonal."""

    factor: Float[Array, "n n"]  # L
    ridge: Float[Array, " n"]
    whitened_trend: Float[Array, "n k"]  # L^-1 F
    trend_factor: Float[Array, "k k"]  # the Cholesky factor of F' R^-1 F
    trend_coefficients: Float[Array, " k"]
    whitened_residuals: Float[Array, " n"]
    variance: Scalar
    cost: Scalar  # the negative log-likelihood, up to a constant

    @property
    def amplitudes(self) -> Float[Array, " n"]:
        return solve_lower(self.factor, self.whitened_residuals, transposed=True)


def _warped(strength: Scalar | None, runs: KernelRuns) -> tuple[Array, Array]:
    """The values that the process models, and what that change of variable adds to the cost."""
    if strength is None:
        return runs.values, jnp.zeros(())
    # A strong strength has an unbounded slope at an end, which would let the runs there, such as an
    # output's zeros, decide it. So their slope is taken halfway to the next value.
    values, present = runs.values, runs.present
    inner = present & (values > AT_END) & (values < 1 - AT_END)
    second_least, second_largest = (
        jnp.min(values, where=inner, initial=1.0),
        jnp.max(values * inner),
    )
    inside = jnp.where(inner, values, jnp.where(values < 0.5, second_least, 1 + second_largest) / 2)
    slopes = log_slope(warp(inside, strength), strength)
    return jnp.where(present, warp(values, strength), 0.0), -jnp.sum(slopes, where=present)


def _noise(parameters: Parameters, runs: KernelRuns) -> Float[Array, " n"]:
    pattern = 1.0 if runs.noise is None else runs.noise
    return jnp.exp(parameters.log_nugget) * jnp.where(runs.present, pattern, 0.0)


def solve(parameters: Parameters, runs: KernelRuns, matrix: Array | None = None) -> Solution:
    matrix = parameters.kernel.matrix(runs.points) if matrix is None else matrix
    # Several times what rounding takes from the least eigenvalue.
    jitter = 4 * EPSILON * (10 + runs.size)
    if runs.has_slopes:
        jitter *= jax.lax.stop_gradient(jnp.maximum(1.0, jnp.diag(matrix)))
    ridge = jnp.where(runs.present, _noise(parameters, runs) + jitter, 1.0)
    factor = cholesky(runs.masked(matrix) + jnp.diag(ridge))
    values, cost = _warped(parameters.strength, runs)
    whitened = solve_lower(factor, jnp.column_stack([runs.trend, values]))
    trend, values = whitened[:, :-1], whitened[:, -1]
    trend_factor = cholesky(trend.T @ trend + jnp.diag(runs.dropped))
    coefficients = solve_cholesky(trend_factor, values @ trend)
    residuals = values - trend @ coefficients
    if runs.noise is None:
        variance = residuals @ residuals / runs.size + LEAST_VARIANCE
    else:
        variance = jnp.exp(-parameters.log_nugget)
        cost += residuals @ residuals / (2 * variance)
    cost += runs.size / 2 * jnp.log(variance) + jnp.sum(jnp.log(jnp.diag(factor)))
    return Solution(factor, ridge, trend, trend_factor, coefficients, residuals, variance, cost)


def likelihood(parameters: Parameters, runs: KernelRuns) -> Quadratic:
    """The cost, its gradient ``tr((R^-1 - a a' / variance) dR) / 2``, and its average information.

    The information (Gilmour, Thompson and Cullis 1995) costs O(n^2 d) and is close enough to the
    Hessian that a search takes about ten steps.
    """
    matrix, sensitivities = parameters.kernel.linearise(runs.points)
    fit = solve(parameters, runs, matrix)
    amplitudes, noise = fit.amplitudes, _noise(parameters, runs)
    mismatch = cholesky_inverse(fit.factor) - jnp.outer(amplitudes, amplitudes) / fit.variance
    by_kernel, working = sensitivities(runs.masked(mismatch), amplitudes)
    gradient = jnp.append(by_kernel, noise @ jnp.diag(mismatch)) / 2
    working = jnp.column_stack([working, noise * amplitudes])

    if parameters.strength is not None:
        _, (moves, by_slope) = jax.jvp(
            lambda strength: _warped(strength, runs), (parameters.strength,), (jnp.ones(()),)
        )
        gradient = jnp.append(gradient, amplitudes @ moves / fit.variance + by_slope)
        # Moving the values counts twice as much as a push of the same size.
        working = jnp.column_stack([working, -jnp.sqrt(2) * moves])

    working = jnp.where(runs.present[:, None], working, 0.0)
    working = solve_lower(fit.factor, working)
    profiled = solve_lower(fit.trend_factor, fit.whitened_trend.T)
    residuals, at_nugget = fit.whitened_residuals, len(by_kernel)
    if runs.noise is None:
        profiled = jnp.vstack([profiled, residuals / jnp.sqrt(runs.size * fit.variance)])
    else:
        gradient = gradient.at[at_nugget].add(
            (residuals @ residuals / fit.variance - runs.size) / 2
        )
        working = working.at[:, at_nugget].add(-residuals)
    working -= profiled.T @ (profiled @ working)
    return Quadratic(fit.cost, gradient, working.T @ working / (2 * fit.variance))
