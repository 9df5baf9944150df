"""What Kriging and RBF share: how they see the runs, and the form of what they fit."""

from collections.abc import Callable
from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.surrogate import Surrogate
from jsurr.data.folds import shuffled_order
from jsurr.data.redundancy import informative_inputs, without_copies
from jsurr.errors import JsurrError
from jsurr.models.gp.scaled_kernels import ScaledKernel
from jsurr.models.polynomial.basis import Basis
from jsurr.models.polynomial.least_squares import PolynomialModel, ResponseSurface
from jsurr.numerics.distances import squared_distances
from jsurr.numerics.least_squares import orthonormalise
from jsurr.numerics.scaling import Scaling

# A fit holds several n x n matrices, of 0.8 GB each at this size.
MAX_KERNEL_RUNS = 10_000
# How far an interpolant may miss a run, in standard deviations of y: jitter alone stays below.
INTERPOLATION_TOLERANCE = 1e-4


class KernelRuns(NamedTuple):
    """Standardised runs. Weights are probabilities, not noise levels, so only presence counts.

    Where there are gradients, each derivative is one more row, after those of the values.
    """

    points: Float[Array, "n d"]
    values: Float[Array, " n"]  # 0 in absent rows
    present: Bool[Array, " n"]
    trend: Float[Array, "n k"]  # orthonormal or zero columns, 0 in absent rows
    dropped: Float[Array, " k"]  # 1 for each zero column
    noise: Float[Array, " n"] | None  # its variance, if known
    informative: Bool[Array, " d"]
    pattern: Float[Array, " n"]  # each row's unknown noise, in nuggets
    sides: Float[Array, " n"]  # 1 if the truth is above the value, -1 if below, and else 0

    @property
    def size(self) -> Scalar:
        return jnp.sum(self.present, dtype=float)

    @property
    def varying(self) -> Scalar:
        """How many inputs count, or 1 if none does."""
        return jnp.maximum(1.0, jnp.sum(self.informative, dtype=float))

    @property
    def has_slopes(self) -> bool:
        return self.points.shape[1] > len(self.informative)

    def masked(self, matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
        return jnp.where(self.present[:, None] & self.present[None], matrix, 0.0)

    def subset(self, size: int | None) -> "KernelRuns":
        if size is None or size >= len(self.values):
            return self
        rows = shuffled_order(self.present)[:size]
        trend, _, kept = orthonormalise(self.trend[rows], self.present[rows].astype(float))
        noise = None if self.noise is None else self.noise[rows]
        chosen = (self.points[rows], self.values[rows], self.present[rows])
        rest = (noise, self.informative, self.pattern[rows], self.sides[rows])
        return KernelRuns(*chosen, trend, jnp.where(kept, 0.0, 1.0), *rest)

    def diagnose(self, residuals: Float[Array, " n"], must_interpolate: Array) -> Diagnostics:
        points, present = self.points[: len(residuals)], self.present[: len(residuals)]
        diagnostics = Diagnostics.of(jnp.sum(present), jnp.sum(1 - self.dropped) + 1)
        sizes = jnp.where(must_interpolate & present, jnp.abs(residuals), 0.0)
        worst = jnp.argmax(sizes)
        apart = squared_distances(points[worst], points.T)
        nearest = jnp.argmin(jnp.where(present.at[worst].set(False), apart, jnp.inf))
        misses = sizes[worst] > INTERPOLATION_TOLERANCE
        return diagnostics.failing(
            Failure.MISSES_DATA, misses, worst_row=worst, nearest_row=nearest
        )


class Frame(eqx.Module):
    """The maps from the user's units to those of ``KernelRuns``."""

    x_scaling: Scaling
    y_scaling: Scaling
    basis: Basis
    transform: Float[Array, "terms k"]  # from the basis to the trend's columns


def standardise(
    x: Array,
    y: Array,
    weights: Array,
    trend: PolynomialModel | None,
    *,
    noise_std: Array | None = None,
    slopes: Array | None = None,
    relative_noise: Array | None = None,
    scale: Callable[[Array, Array], Scaling] = Scaling.of,
) -> tuple[Frame, KernelRuns]:
    _check_size(len(x), 0 if slopes is None else slopes.size)
    present = without_copies(x, y, weights > 0)
    shares = present / jnp.sum(present, dtype=float)
    x_scaling, y_scaling = scale(x, shares), scale(y, shares)
    # A derivative reaches out of the plane that the runs lie in.
    informative = informative_inputs(x, shares) if slopes is None else x_scaling.inverse_spread > 0
    x_scaling = Scaling(x_scaling.centre, jnp.where(informative, x_scaling.inverse_spread, 0.0))
    basis = (trend or ResponseSurface(0)).basis(x, y, shares)
    points, values, terms = jax.vmap(x_scaling)(x), y_scaling(y), jax.vmap(basis)(x)
    noise = None if noise_std is None else (noise_std / y_scaling.unit) ** 2

    if slopes is not None:
        (n, d), units = x.shape, x_scaling.unit
        directions = jnp.repeat(jnp.eye(d + 1, d, -1), n, axis=0)
        points = jnp.hstack([jnp.tile(points, (d + 1, 1)), directions])
        known = ~jnp.isnan(slopes) & jnp.outer(present, informative)
        slopes = jnp.where(known, slopes, 0.0) * units[None] / y_scaling.unit
        values, present = jnp.append(values, slopes.T), jnp.append(present, known.T)
        term_slopes = jax.vmap(jax.jacfwd(basis))(x) * units[None, None]
        terms = jnp.vstack([terms, *jnp.moveaxis(term_slopes, 2, 0)])
        noise = None if noise is None else jnp.pad(noise, (0, n * d))

    columns, transform, kept = orthonormalise(terms, present.astype(float))
    used = float(trend is not None)
    columns = jnp.where(present[:, None], used * columns, 0.0)
    values, dropped = jnp.where(present, values, 0.0), jnp.where(kept, 1 - used, 1.0)
    pattern = jnp.ones_like(values) if relative_noise is None else relative_noise
    sides = jnp.zeros_like(values)
    runs = KernelRuns(points, values, present, columns, dropped, noise, informative, pattern, sides)
    return Frame(x_scaling, y_scaling, basis, used * transform), runs


def _check_size(runs: int, derivatives: int) -> None:
    if runs + derivatives > MAX_KERNEL_RUNS:
        found = f"{runs:,}" + f" and {derivatives:,} derivatives, which count too" * (
            derivatives > 0
        )
        raise JsurrError(
            f"Kriging and RBF take at most {MAX_KERNEL_RUNS:,} runs, not {found}. "
            "Use js.Auto(), js.Inducing(js.Kriging()) or js.SparsePCE()."
        )


class KernelSum(Surrogate):
    """A trend plus a weighted sum of one kernel about each run."""

    frame: Frame
    kernel: ScaledKernel
    centres: Float[Array, "f n"]
    amplitudes: Float[Array, " n"]
    trend_coefficients: Float[Array, " terms"]

    @property
    def dimension(self) -> int:
        return self.kernel.log_theta.shape[-1]

    def similarities(self, point: Float[Array, " d"]) -> Float[Array, " n"]:
        return self.kernel.compare(self.kernel.embed(self.frame.x_scaling(point)), self.centres)

    def value(self, point: Float[Array, " d"]) -> Scalar:
        trend = self.frame.basis(point) @ self.trend_coefficients
        standardised = trend + self.similarities(point) @ self.amplitudes
        return self.frame.y_scaling.centre + self.frame.y_scaling.unit * standardised
