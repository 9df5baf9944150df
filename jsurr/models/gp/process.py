"""A Gaussian process at given parameters: generalised least squares, and its likelihood.

The trend is profiled out, and so is the process variance unless some noise is known.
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
    log_nugget: Scalar | None  # of the unknown noise over the process variance, if there is any
    log_precision: Scalar | None = None  # of 1 over the process variance, if any noise is known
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


def warped_values(strength: Scalar | None, runs: KernelRuns) -> tuple[Array, Array]:
    """The values that the process models, and what that change of variable adds to the cost."""
    if strength is None:
        return runs.values, jnp.zeros(())
    # A strong strength has an unbounded slope at an end, which would let the runs there, such as an
    # output's zeros, decide it. So their slope is taken halfway to the next value.
    values, present = runs.values, runs.present & (runs.sides == 0)
    inner = present & (values > AT_END) & (values < 1 - AT_END)
    second_least, second_largest = (
        jnp.min(values, where=inner, initial=1.0),
        jnp.max(values, where=inner, initial=0.0),
    )
    inside = jnp.where(inner, values, jnp.where(values < 0.5, second_least, 1 + second_largest) / 2)
    slopes = log_slope(warp(inside, strength), strength)
    warped = warp(jnp.where(present, values, 0.5), strength)
    return jnp.where(present, warped, values), -jnp.sum(slopes, where=present)


def _noises(parameters: Parameters, runs: KernelRuns) -> list[Float[Array, " n"]]:
    """Over the process variance: the unknown noise, and the known, if there is each."""
    parts = [(parameters.log_nugget, runs.pattern), (parameters.log_precision, runs.noise)]
    return [
        jnp.exp(log_size) * jnp.where(runs.present, pattern, 0.0)
        for log_size, pattern in parts
        if log_size is not None
    ]


def solve(parameters: Parameters, runs: KernelRuns, matrix: Array | None = None) -> Solution:
    matrix = parameters.kernel.matrix(runs.points) if matrix is None else matrix
    # Several times what rounding takes from the least eigenvalue.
    jitter = 4 * EPSILON * (10 + runs.size)
    if runs.has_slopes:
        jitter *= jax.lax.stop_gradient(jnp.maximum(1.0, jnp.diag(matrix)))
    ridge = jnp.where(runs.present, sum(_noises(parameters, runs)) + jitter, 1.0)
    factor = cholesky(runs.masked(matrix) + jnp.diag(ridge))
    values, cost = warped_values(parameters.strength, runs)
    whitened = solve_lower(factor, jnp.column_stack([runs.trend, values]))
    trend, values = whitened[:, :-1], whitened[:, -1]
    trend_factor = cholesky(trend.T @ trend + jnp.diag(runs.dropped))
    coefficients = solve_cholesky(trend_factor, values @ trend)
    residuals = values - trend @ coefficients
    if parameters.log_precision is None:
        variance = residuals @ residuals / runs.size + LEAST_VARIANCE
    else:
        variance = jnp.exp(-parameters.log_precision)
        cost += residuals @ residuals / (2 * variance)
    cost += runs.size / 2 * jnp.log(variance) + jnp.sum(jnp.log(jnp.diag(factor)))
    return Solution(factor, ridge, trend, trend_factor, coefficients, residuals, variance, cost)


class Likelihood(NamedTuple):
    local: Quadratic
    # Of each value, given the others and the trend.
    held_out_errors: Float[Array, " n"]
    held_out_variances: Float[Array, " n"]


def likelihood(parameters: Parameters, runs: KernelRuns) -> Likelihood:
    """The cost, its gradient ``tr((R^-1 - a a' / variance) dR) / 2``, and its average information.

    The information (Gilmour, Thompson and Cullis 1995) costs O(n^2 d) and is close enough to the
    Hessian that a search takes about ten steps.
    """
    matrix, sensitivities = parameters.kernel.linearise(runs.points)
    fit = solve(parameters, runs, matrix)
    amplitudes, noises = fit.amplitudes, jnp.stack(_noises(parameters, runs))
    inverse = cholesky_inverse(fit.factor)
    mismatch = inverse - jnp.outer(amplitudes, amplitudes) / fit.variance
    by_kernel, working = sensitivities(runs.masked(mismatch), amplitudes)
    gradient = jnp.append(by_kernel, noises @ jnp.diag(mismatch)) / 2
    working = jnp.column_stack([working, noises.T * amplitudes[:, None]])

    if parameters.strength is not None:
        _, (moves, by_slope) = jax.jvp(
            lambda strength: warped_values(strength, runs), (parameters.strength,), (jnp.ones(()),)
        )
        gradient = jnp.append(gradient, amplitudes @ moves / fit.variance + by_slope)
        # Moving the values counts twice as much as a push of the same size.
        working = jnp.column_stack([working, -jnp.sqrt(2) * moves])

    working = jnp.where(runs.present[:, None], working, 0.0)
    working = solve_lower(fit.factor, working)
    profiled = solve_lower(fit.trend_factor, fit.whitened_trend.T)
    residuals, at_precision = fit.whitened_residuals, len(by_kernel) + len(noises) - 1
    if parameters.log_precision is None:
        profiled = jnp.vstack([profiled, residuals / jnp.sqrt(runs.size * fit.variance)])
    else:
        gradient = gradient.at[at_precision].add(
            (residuals @ residuals / fit.variance - runs.size) / 2
        )
        working = working.at[:, at_precision].add(-residuals)
    working -= profiled.T @ (profiled @ working)
    local = Quadratic(fit.cost, gradient, working.T @ working / (2 * fit.variance))
    return Likelihood(local, amplitudes / jnp.diag(inverse), fit.variance / jnp.diag(inverse))
