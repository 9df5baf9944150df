"""A fitted Gaussian process: its mean, its variance and its sample paths."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.checks.values import as_count
from jsurr.core.cross_validation import root_mean_square
from jsurr.core.diagnostics import Diagnostics
from jsurr.errors import JsurrError
from jsurr.models.gp.kernel_runs import Frame, KernelRuns, KernelSum
from jsurr.models.gp.process import Parameters, Solution
from jsurr.numerics.inverses import inverse_upper
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.runtime.compiling import compiled
from jsurr.runtime.lapack import solve_lower

# The textbook variance takes the tuned parameters as known. With p of them and n runs, the factor
# (1 + p / n)^4 brings 95 % intervals to about that coverage in bench/accuracy.py.
INFLATION_POWER = 4
# Frozen errors flatter a model by about exp(this p / n). Half of it ranks models nearly as well.
SCREENING_PENALTY = 0.6
# Joint draws need the eigenvectors of an m x m matrix.
MAX_SAMPLED_POINTS = 5000


class KrigingSurrogate(KernelSum):
    nugget: Scalar  # the noise variance, as a share of the process variance; 0 if it was known
    process_variance: Scalar  # in the units of y, squared
    inflation: Scalar  # of every variance, for the uncertainty of the tuned parameters
    present: Float[Array, " n"]
    factor: Float[Array, "n n"]
    whitened_trend: Float[Array, "n k"]
    trend_factor: Float[Array, "k k"]

    @classmethod
    def of(
        cls,
        diagnostics: Diagnostics,
        frame: Frame,
        runs: KernelRuns,
        parameters: Parameters,
        fit: Solution,
        tuned: Scalar,
    ) -> "KrigingSurrogate":
        return cls(
            diagnostics=diagnostics,
            frame=frame,
            kernel=parameters.kernel,
            centres=parameters.kernel.centres(runs.points),
            amplitudes=fit.amplitudes,
            trend_coefficients=frame.transform @ fit.trend_coefficients,
            nugget=jnp.exp(parameters.log_nugget) * (runs.noise is None),
            process_variance=fit.variance * safe_reciprocal(frame.y_scaling.inverse_spread) ** 2,
            inflation=(1 + tuned / runs.size) ** INFLATION_POWER,
            present=runs.present.astype(float),
            factor=fit.factor,
            whitened_trend=fit.whitened_trend,
            trend_factor=fit.trend_factor,
        )

    @property
    def length_scale(self) -> Float[Array, " d"]:
        """In each input's own units. It is infinite for a constant or redundant input."""
        return 1 / (self.kernel.scales * self.frame.x_scaling.inverse_spread)

    def variance(self, x: Any, *, noise: bool = True) -> Array:
        """The variance of a new run's output, shaped like the predictions.

        It includes the estimated noise, which also stands for detail too fine for the runs.
        """
        return self.at_points(_variance_with_noise if noise else _variance, x)

    def sample(self, x: Any, n: int, *, key: PRNGKeyArray) -> Array:
        """``n`` noise-free posterior paths at the points, along a new first axis."""
        points = self.as_points(x)
        if points.size > MAX_SAMPLED_POINTS * self.dimension:
            raise JsurrError(
                f"A path can have at most {MAX_SAMPLED_POINTS:,} points, not {len(points):,}."
            )
        return _sample(self, points, as_count("n", n, 1), key)

    def covariance_share(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        """One output's noise-free posterior covariance, over the process's variance."""
        whitened, from_trend = jax.vmap(_explained, (None, 0))(self, points)
        prior = self.kernel.matrix(jax.vmap(self.frame.x_scaling)(points))
        return prior - whitened @ whitened.T + from_trend @ from_trend.T

    def standard_score(self, point: Array, y: Scalar) -> Scalar:
        return (y - self.value(point)) * safe_reciprocal(
            safe_sqrt(_variance_with_noise(self, point))
        )

    def frozen_errors(self) -> Float[Array, " n"]:
        """Leave-one-out errors with no retuning, which makes them too small."""
        root = inverse_upper(self.factor.T)
        along_trend = solve_lower(self.trend_factor, (root @ self.whitened_trend).T)
        precisions = jnp.sum(root**2, axis=1) - jnp.sum(along_trend**2, axis=0)
        return self.frame.y_scaling.unit * self.amplitudes * safe_reciprocal(precisions)

    def screening_error(self, errors: Array, weights: Array) -> Scalar:
        """The RMSE of frozen errors, raised for what was tuned on the same runs."""
        tuned_per_run = self.inflation ** (1 / INFLATION_POWER) - 1
        return jnp.exp(SCREENING_PENALTY * tuned_per_run) * root_mean_square(errors, weights)


def without_variance(tree: Any) -> Any:
    """Drop each n x n factor, which only the variance needs."""

    def is_process(node: Any) -> bool:
        return isinstance(node, KrigingSurrogate)

    def lighten(node: Any) -> Any:
        return dataclasses.replace(node, factor=np.zeros((0, 0))) if is_process(node) else node

    return jax.tree.map(lighten, tree, is_leaf=is_process)


def _explained(fitted: KrigingSurrogate, point: Array) -> tuple[Array, Array]:
    """Vectors whose products the runs take from the prior correlation, and the trend adds."""
    similarities = fitted.present * fitted.similarities(point)
    whitened = solve_lower(fitted.factor, similarities)
    trend = fitted.frame.basis(point) @ fitted.frame.transform
    unmatched = trend - whitened @ fitted.whitened_trend
    return whitened, solve_lower(fitted.trend_factor, unmatched)


def _variance(fitted: KrigingSurrogate, point: Array) -> Scalar:
    whitened, from_trend = _explained(fitted, point)
    share = 1 - whitened @ whitened + from_trend @ from_trend
    return fitted.inflation * fitted.process_variance * jnp.maximum(share, 0.0)


def _variance_with_noise(fitted: KrigingSurrogate, point: Array) -> Scalar:
    return _variance(fitted, point) + fitted.inflation * fitted.process_variance * fitted.nugget


@compiled(2)
def _sample(fitted: KrigingSurrogate, x: Array, n: int, key: PRNGKeyArray) -> Array:
    points, outputs = jnp.atleast_2d(x), fitted.diagnostics.failure.shape

    def deviations(own: tuple[KrigingSurrogate, Array]) -> Array:
        one, scores = own
        if scores.ndim > 2:
            return jax.lax.map(deviations, own)  # not vmap, for the reason in runtime.lapack
        shares, vectors = jnp.linalg.eigh(one.covariance_share(points))
        sizes = safe_sqrt(one.inflation * one.process_variance * shares)
        return scores @ (sizes[:, None] * vectors.T)

    drawn = deviations((fitted, jax.random.normal(key, (*outputs, n, len(points)))))
    paths = fitted(points)[None] + jnp.moveaxis(drawn, (-2, -1), (0, 1))
    return paths[:, 0] if x.ndim == 1 else paths
