"""Kriging's likelihood, with the trend and the variance profiled out, and its maximisation.

The parameters are the logarithms of ``theta``, each standardised input's inverse squared length
scale, and last the logarithm of the nugget.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import cho_solve, solve_triangular
from jaxtyping import Array, Float, Scalar

from jsurr.models.kernel_runs import KernelRuns
from jsurr.numerics.bounded_newton import RIDGE, Box, Quadratic, minimise_in_box
from jsurr.numerics.implicit import implicit_solution
from jsurr.numerics.inverses import cholesky_inverse
from jsurr.numerics.precision import EPSILON

Correlation = Callable[[Array], Array]

# Length scales run from 0.01 to 1,100 standard deviations, and noise up to 20 times the signal.
# Longer scales would suit an inert input, but the likelihood then also flattens weak, curved ones.
LOG_THETA_BOUNDS = (-14.0, 9.0)
LOG_NUGGET_BOUNDS = (-35.0, 3.0)
# Starts, as (sum of theta, nugget). One start fails silently on as little as 25 runs of Branin.
SMOOTH_STARTS = ((0.6, 1e-7), (0.06, 1e-4))
# Of these, only the likeliest is refined.
NOISY_STARTS = ((0.06, 0.2), (0.6, 0.2), (6.0, 0.2), (60.0, 0.2))
# Keeps the likelihood finite when the trend alone explains the runs.
LEAST_VARIANCE = 1e-26


def jitter(runs: KernelRuns) -> Scalar:
    """Always on the diagonal: several times what rounding takes from the least eigenvalue."""
    return 4 * EPSILON * (10 + runs.size)


class Solution(NamedTuple):
    """Generalised least squares, where ``R = L L'`` is the correlation matrix plus the nugget."""

    factor: Float[Array, "n n"]  # L
    whitened_trend: Float[Array, "n k"]  # L^-1 F
    trend_factor: Float[Array, "k k"]  # the Cholesky factor of F' R^-1 F
    trend_coefficients: Float[Array, " k"]
    whitened_residuals: Float[Array, " n"]
    variance: Scalar
    cost: Scalar  # the negative log-likelihood, up to a constant

    @property
    def amplitudes(self) -> Float[Array, " n"]:
        return solve_triangular(self.factor, self.whitened_residuals, lower=True, trans=1)


def solve(correlations: Float[Array, "n n"], nugget: Scalar, runs: KernelRuns) -> Solution:
    diagonal = jnp.where(runs.present, nugget + jitter(runs), 1.0)
    matrix = runs.masked(correlations) + jnp.diag(diagonal)
    factor = jax.lax.linalg.cholesky(matrix, symmetrize_input=False)
    whitened = solve_triangular(factor, jnp.column_stack([runs.trend, runs.values]), lower=True)
    trend, values = whitened[:, :-1], whitened[:, -1]
    trend_factor = jnp.linalg.cholesky(trend.T @ trend + jnp.diag(runs.dropped))
    coefficients = cho_solve((trend_factor, True), values @ trend)
    residuals = values - trend @ coefficients
    variance = residuals @ residuals / runs.size + LEAST_VARIANCE
    cost = runs.size / 2 * jnp.log(variance) + jnp.sum(jnp.log(jnp.diag(factor)))
    return Solution(factor, trend, trend_factor, coefficients, residuals, variance, cost)


def _quadratic(correlation: Correlation, parameters: Array, runs: KernelRuns) -> Quadratic:
    """The cost, its gradient ``tr((R^-1 - a a' / variance) dR) / 2``, and its average information.

    The information (Gilmour, Thompson and Cullis 1995) costs O(n^2 d) and is close enough to the
    Hessian that a search takes about ten steps.
    """
    theta, nugget = jnp.exp(parameters[:-1]), jnp.exp(parameters[-1])
    distances = runs.distances(jnp.sqrt(theta))
    correlations, slopes = jax.jvp(correlation, (distances,), (jnp.ones_like(distances),))
    slopes = runs.masked(slopes)
    fit = solve(correlations, nugget, runs)
    amplitudes = fit.amplitudes
    mismatch = cholesky_inverse(fit.factor) - jnp.outer(amplitudes, amplitudes) / fit.variance

    def weighted_spreads(matrix: Array, vector: Array) -> Float[Array, "n d"]:
        """``sum_m matrix_im vector_m theta_j (x_ij - x_mj)^2``, by one matrix product."""
        x, weight = runs.points, vector[:, None]
        sums = matrix @ jnp.hstack([weight, weight * x, weight * x**2])
        total, first, second = jnp.split(sums, [1, 1 + len(theta)], axis=1)
        return (x**2 * total - 2 * x * first + second) * theta[None]

    by_theta = jnp.sum(weighted_spreads(mismatch * slopes, jnp.ones_like(amplitudes)), axis=0)
    by_nugget = nugget * jnp.sum(jnp.where(runs.present, jnp.diag(mismatch), 0.0))

    pushes = jnp.column_stack([weighted_spreads(slopes, amplitudes), nugget * amplitudes])
    pushes = solve_triangular(fit.factor, pushes, lower=True)
    along_trend = solve_triangular(fit.trend_factor, fit.whitened_trend.T, lower=True)
    along_scale = fit.whitened_residuals / jnp.sqrt(runs.size * fit.variance)
    profiled = jnp.vstack([along_trend, along_scale])
    pushes -= profiled.T @ (profiled @ pushes)
    information = pushes.T @ pushes / (2 * fit.variance)
    return Quadratic(fit.cost, jnp.append(by_theta, by_nugget) / 2, information)


def _starts(correlation: Correlation, runs: KernelRuns, box: Box) -> Float[Array, "3 p"]:
    varying = jnp.maximum(1, jnp.sum(jnp.any(runs.points != 0, axis=0)))

    def start(totals: Array) -> Array:
        log_theta = jnp.full(runs.points.shape[1], jnp.log(totals[0] / varying))
        return jnp.clip(jnp.append(log_theta, jnp.log(totals[1])), box.lower, box.upper)

    def cost(parameters: Array) -> Scalar:
        correlations = correlation(runs.distances(jnp.exp(parameters[:-1] / 2)))
        return solve(correlations, jnp.exp(parameters[-1]), runs).cost

    starts = jax.vmap(start)(jnp.asarray(np.array(SMOOTH_STARTS + NOISY_STARTS)))
    smooth, noisy = jnp.split(starts, [len(SMOOTH_STARTS)])
    return jnp.vstack([smooth, noisy[jnp.nanargmin(jax.lax.map(cost, noisy))]])


def _stationarity(
    correlation: Correlation, parameters: Array, data: tuple[KernelRuns, Box], free: Array
) -> Array:
    runs, box = data
    gradient = _quadratic(correlation, parameters, runs).gradient + RIDGE * parameters
    bound = jnp.where(2 * parameters > box.lower + box.upper, box.upper, box.lower)
    return jnp.where(free, gradient, parameters - bound)


def maximise_likelihood(
    correlation: Correlation, runs: KernelRuns, log_theta: Array | None, nugget: Scalar | None
) -> Float[Array, " p"]:
    """The likeliest parameters, differentiable in the runs. Given ones stay as they are."""
    dimension = runs.points.shape[1]
    bounds = jnp.asarray(np.array([LOG_THETA_BOUNDS] * dimension + [LOG_NUGGET_BOUNDS]).T)
    if log_theta is not None:
        bounds = bounds.at[:, :-1].set(log_theta[None])
    if nugget is not None:
        bounds = bounds.at[:, -1].set(jnp.log(nugget + math.exp(2 * LOG_NUGGET_BOUNDS[0])))
    box = Box(*bounds)
    if log_theta is not None and nugget is not None:
        return box.lower
    fixed_runs, fixed_box = jax.lax.stop_gradient((runs, box))
    best, free = minimise_in_box(
        lambda parameters: _quadratic(correlation, parameters, fixed_runs),
        _starts(correlation, fixed_runs, fixed_box),
        fixed_box,
    )
    return implicit_solution(partial(_stationarity, correlation), best, (runs, box), free)
