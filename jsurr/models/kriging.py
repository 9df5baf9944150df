"""Kriging: a polynomial trend plus a Gaussian process, tuned by maximum likelihood."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float, Scalar

from jsurr.core.model import Model
from jsurr.errors import JsurrError
from jsurr.models.kernel_runs import KernelSum, standardise
from jsurr.models.kernels import CORRELATIONS
from jsurr.models.likelihood import jitter, maximise_likelihood, solve
from jsurr.numerics.checks import as_choice, as_floats, as_non_negative, is_traced
from jsurr.numerics.scaling import Scaling, safe_reciprocal


class KrigingSurrogate(KernelSum):
    nugget: Scalar  # the noise variance, as a share of the process variance
    process_variance: Scalar  # in the units of y, squared
    present: Float[Array, " n"]
    factor: Float[Array, "n n"]
    whitened_trend: Float[Array, "n k"]
    trend_factor: Float[Array, "k k"]
    kernel: str = eqx.field(static=True)

    @property
    def radial_function(self) -> Callable[[Array], Array]:
        return CORRELATIONS[self.kernel].function

    @property
    def length_scale(self) -> Float[Array, " d"]:
        """In each input's own units. It is infinite for a constant or redundant input."""
        return 1 / (self.scales * self.frame.x_scaling.inverse_spread)

    def variance(self, x: Any) -> Array:
        """The posterior variance of the noise-free output, shaped like the predictions."""
        return self.at_points(KrigingSurrogate.variance_at, x)

    def variance_at(self, point: Float[Array, " d"]) -> Scalar:
        whitened = solve_triangular(
            self.factor, self.present * self.similarities(point), lower=True
        )
        unmatched = self.frame.basis(point) @ self.frame.transform - whitened @ self.whitened_trend
        from_trend = solve_triangular(self.trend_factor, unmatched, lower=True)
        share = 1 - whitened @ whitened + from_trend @ from_trend
        return self.process_variance * jnp.maximum(share, 0.0)


class Kriging(Model):
    """Kriging with a length scale for each input and an estimated nugget.

    Args:
        kernel: ``"gaussian"``, ``exp(-r^2 / 2)``, for smooth simulations; ``"matern52"`` or
            ``"matern32"`` for rougher ones. ``r`` is the distance in length scales.
        trend: the degree of the polynomial trend: 0, 1 or 2.
        length_scale: one for all inputs or one for each, in the inputs' units. None tunes them.
        nugget: the noise variance as a share of the process variance. None tunes it; 0 demands
            a fit through every run.
    """

    kernel: str = eqx.field(static=True)
    trend: int = eqx.field(static=True)
    length_scale: Any
    nugget: float | None

    def __init__(
        self,
        kernel: str = "gaussian",
        trend: int = 0,
        *,
        length_scale: Any = None,
        nugget: float | None = None,
    ) -> None:
        self.kernel = as_choice("kernel", kernel, CORRELATIONS)
        self.trend = as_choice("trend", trend, (0, 1, 2))
        self.length_scale = None if length_scale is None else _as_lengths(length_scale)
        self.nugget = None if nugget is None else as_non_negative("nugget", nugget)

    def train(self, x: Array, y: Array, weights: Array) -> KrigingSurrogate:
        frame, runs = standardise(x, y, weights, self.trend)
        correlation = CORRELATIONS[self.kernel].function
        given_nugget = None if self.nugget is None else jnp.asarray(self.nugget)
        parameters = maximise_likelihood(
            correlation, runs, self._given_log_theta(frame.x_scaling), given_nugget
        )
        scales, nugget = jnp.exp(parameters[:-1] / 2), jnp.exp(parameters[-1])
        fit = solve(correlation(runs.distances(scales)), nugget, runs)
        amplitudes = fit.amplitudes
        residuals = (nugget + jitter(runs)) * amplitudes
        return KrigingSurrogate(
            diagnostics=runs.diagnose(residuals, jnp.asarray(self.nugget == 0)),
            frame=frame,
            scales=scales,
            centres=runs.points.T * scales[:, None],
            amplitudes=amplitudes,
            trend_coefficients=frame.transform @ fit.trend_coefficients,
            nugget=nugget,
            process_variance=fit.variance * safe_reciprocal(frame.y_scaling.inverse_spread) ** 2,
            present=runs.present.astype(float),
            factor=fit.factor,
            whitened_trend=fit.whitened_trend,
            trend_factor=fit.trend_factor,
            kernel=self.kernel,
        )

    def _given_log_theta(self, scaling: Scaling) -> Array | None:
        if self.length_scale is None:
            return None
        if self.length_scale.shape not in ((), scaling.unit.shape):
            raise JsurrError(
                f"length_scale has {self.length_scale.size} values, "
                f"but x has {scaling.unit.size} columns."
            )
        return 2 * jnp.log(scaling.unit / self.length_scale)

    @property
    def label(self) -> str:
        trend = f", trend {self.trend}" if self.trend else ""
        return f"Kriging ({self.kernel}{trend})"


def _as_lengths(value: Any) -> Any:
    lengths = as_floats("length_scale", value)
    if not is_traced(lengths) and not np.all(np.isfinite(lengths) & (lengths > 0)):
        raise JsurrError(f"length_scale must be positive and finite, not {value!r}.")
    return lengths
