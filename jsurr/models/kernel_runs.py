"""What Kriging and RBF share: how they see the runs, and the form of what they fit."""

import abc
import dataclasses
from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError
from jsurr.models.basis import PolynomialBasis
from jsurr.models.kernels import squared_distances
from jsurr.numerics.least_squares import independent_columns, orthonormalise
from jsurr.numerics.scaling import Scaling

# A fit holds several n x n matrices, of 0.8 GB each at this size.
MAX_KERNEL_RUNS = 10_000
# How far an interpolant may miss a run, in standard deviations of y: jitter alone stays below.
INTERPOLATION_TOLERANCE = 1e-4


class KernelRuns(NamedTuple):
    """Standardised runs. Weights are probabilities, not noise levels, so only presence counts."""

    points: Float[Array, "n d"]
    values: Float[Array, " n"]  # 0 in absent rows
    present: Bool[Array, " n"]
    trend: Float[Array, "n k"]  # orthonormal or zero columns, 0 in absent rows
    dropped: Float[Array, " k"]  # 1 for each zero column

    @property
    def size(self) -> Scalar:
        return jnp.sum(self.present, dtype=float)

    def distances(self, scales: Array | float = 1.0) -> Float[Array, "n n"]:
        """The squared distances between the runs, with each input multiplied by its scale."""
        points = self.points * jnp.reshape(scales, (1, -1))
        return jax.vmap(squared_distances, (0, None))(points, points.T)

    def masked(self, matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
        return jnp.where(self.present[:, None] & self.present[None], matrix, 0.0)

    def diagnose(self, residuals: Float[Array, " n"], must_interpolate: Array) -> Diagnostics:
        diagnostics = Diagnostics.of(self.size, jnp.sum(1 - self.dropped) + 1)
        worst = jnp.argmax(jnp.abs(residuals))
        apart = squared_distances(self.points[worst], self.points.T)
        nearest = jnp.argmin(jnp.where(self.present.at[worst].set(False), apart, jnp.inf))
        misses = must_interpolate & (jnp.abs(residuals[worst]) > INTERPOLATION_TOLERANCE)
        diagnostics = diagnostics.failing(Failure.MISSES_DATA, misses)
        return dataclasses.replace(
            diagnostics,
            worst_row=jnp.where(misses, worst.astype(float), 0.0),
            nearest_row=jnp.where(misses, nearest.astype(float), 0.0),
        )


class Frame(eqx.Module):
    """The maps from the user's units to those of ``KernelRuns``."""

    x_scaling: Scaling
    y_scaling: Scaling
    basis: PolynomialBasis
    transform: Float[Array, "terms k"]  # from the basis to the trend's columns


def standardise(x: Array, y: Array, weights: Array, trend: int | None) -> tuple[Frame, KernelRuns]:
    if len(x) > MAX_KERNEL_RUNS:
        raise JsurrError(
            f"Kriging and RBF take at most {MAX_KERNEL_RUNS:,} runs, not {len(x):,}. "
            "Use js.ResponseSurface or js.PCE, or a subset of the runs."
        )
    present = _without_copies(x, y, weights > 0)
    shares = present / jnp.sum(present, dtype=float)
    x_scaling, y_scaling = _scale_inputs(x, shares), Scaling.of(y, shares)
    basis = PolynomialBasis.for_runs(x, shares, trend or 0)
    columns, transform, kept = orthonormalise(jax.vmap(basis)(x), present.astype(float))
    used = float(trend is not None)
    runs = KernelRuns(
        jax.vmap(x_scaling)(x),
        jnp.where(present, y_scaling(y), 0.0),
        present,
        jnp.where(present[:, None], used * columns, 0.0),
        jnp.where(kept, 1 - used, 1.0),
    )
    return Frame(x_scaling, y_scaling, basis, used * transform), runs


def _without_copies(x: Array, y: Array, present: Array) -> Bool[Array, " n"]:
    """A row that was pasted twice is no evidence that the data is free of noise."""
    rows = jax.lax.stop_gradient(jnp.column_stack([x, y]))
    same = jnp.all(rows[:, None] == rows[None], axis=2)
    return present & ~jnp.any(jnp.tril(same, -1) & present[None], axis=1)


def _scale_inputs(x: Array, shares: Array) -> Scaling:
    """Standardise, and ignore a column that is a linear function of those before it."""
    scaling = Scaling.of(x, shares)
    kept = independent_columns(jax.vmap(scaling)(x), shares)
    # With no more runs than inputs, the last columns always depend on the first.
    forced = jnp.sum(kept) >= jnp.sum(shares > 0) - 1
    return Scaling(scaling.centre, jnp.where(kept | forced, scaling.inverse_spread, 0.0))


class KernelSum(Surrogate):
    """A trend plus a weighted sum of one radial function about each run."""

    frame: Frame
    scales: Float[Array, " d"]  # multiply the standardised inputs
    centres: Float[Array, "d n"]
    amplitudes: Float[Array, " n"]
    trend_coefficients: Float[Array, " terms"]

    @property
    @abc.abstractmethod
    def radial_function(self) -> Callable[[Array], Array]: ...

    @property
    def dimension(self) -> int:
        return self.scales.shape[-1]

    def similarities(self, point: Float[Array, " d"]) -> Float[Array, " n"]:
        scaled = self.frame.x_scaling(point) * self.scales
        return self.radial_function(squared_distances(scaled, self.centres))

    def value(self, point: Float[Array, " d"]) -> Scalar:
        trend = self.frame.basis(point) @ self.trend_coefficients
        standardised = trend + jnp.sum(self.similarities(point) * self.amplitudes)
        return self.frame.y_scaling.centre + self.frame.y_scaling.unit * standardised
