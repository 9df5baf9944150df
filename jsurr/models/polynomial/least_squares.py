"""Polynomials by weighted least squares: response surfaces and polynomial chaos."""

import abc
from typing import cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray, Scalar
from typing_extensions import TypeVar

from jsurr.checks.values import as_count, as_number
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.model import HeldOut, Model
from jsurr.core.predictive import Gaussian
from jsurr.core.surrogate import Expansion
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import MAX_DEGREE
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.polynomial.basis import (
    Basis,
    GradedBasis,
    Recurrence,
    SparseBasis,
    graded_entries,
)
from jsurr.models.polynomial.chaos_moments import Moments, Reach, chaos_moments
from jsurr.numerics.least_squares import Orthonormal, leave_one_out_errors, orthonormalise
from jsurr.numerics.scaling import safe_sqrt
from jsurr.risk.confidence import effective_size
from jsurr.runtime.compiling import compiled

BEYOND_THE_RUNS = (
    "Much of the polynomial's variance lies beyond the runs, which do not determine it there. "
    "Lower the degree, add runs in the inputs' tails, or truncate the inputs."
)


class Scatter(eqx.Module):
    """The residuals' variance ``s^2``, and the coefficients' covariance ``s^2 (X'X)^-1``."""

    noise: Scalar
    root: Float[Array, "k k"]  # the covariance is root @ root.T
    spare_runs: Scalar  # with none, the residuals say nothing

    @classmethod
    def of(cls, terms: Orthonormal, residuals: Array, weights: Array) -> "Scatter":
        runs = jnp.sum(weights > 0, dtype=float)
        spare = runs - jnp.sum(terms.kept)
        noise = weights @ residuals**2 * runs / jnp.maximum(spare, 1.0)
        return cls(noise, safe_sqrt(noise / effective_size(weights)) * terms.transform, spare)


class Polynomial(Expansion):
    """Its ``coefficients`` multiply the orthonormal ``basis``; a dropped term's is 0."""

    basis: Basis
    scatter: Scatter | None = eqx.field(default=None, kw_only=True)

    @property
    def dimension(self) -> int:
        return self.basis.dimension

    @property
    def chosen_terms(self) -> Array | int:
        return (
            jnp.count_nonzero(self.coefficients[1:]) if isinstance(self.basis, SparseBasis) else 0
        )

    def features(self, point: Float[Array, " d"]) -> Float[Array, " k"]:
        return self.basis(point)

    @property
    def has_variance(self) -> bool:
        return self.scatter is not None

    def predictive(self, point: Float[Array, " d"]) -> Gaussian:
        assert self.scatter is not None
        unknown = jnp.where(self.scatter.spare_runs > 0, 0.0, jnp.inf)
        model = jnp.sum((self.basis(point) @ self.scatter.root) ** 2) + unknown
        return Gaussian(self.value(point), model, self.scatter.noise)

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        deviations = self._deviations(points)
        return deviations @ deviations.T

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        scores = jax.random.normal(key, (n, len(self.coefficients)))
        return self.values(points)[None] + scores @ self._deviations(points).T

    def _deviations(self, points: Float[Array, "m d"]) -> Float[Array, "m k"]:
        assert self.scatter is not None
        deviations = jax.vmap(self.basis)(points) @ self.scatter.root
        return jnp.where(self.scatter.spare_runs > 0, deviations, jnp.nan)


class Chaos(Polynomial):
    """A polynomial whose terms are orthonormal under the inputs, if those are independent."""

    independent: bool = eqx.field(static=True)
    reach: Reach | None = None  # without it, the polynomial is trusted everywhere

    @property
    def mean(self) -> Array:
        return self.moments().mean

    @property
    def std(self) -> Array:
        """From the coefficients, or with the inputs held within the runs if those explode."""
        return self.moments().std

    @property
    def reason(self) -> str | None:
        """Why the ``mean`` and ``std`` of a sound fit are NaN, or None."""
        return BEYOND_THE_RUNS if np.any(np.isnan(self.std) & self.diagnostics.ok) else None

    def moments(self) -> Moments:
        if not self.independent:
            raise JsurrError(
                "The inputs are correlated, so the coefficients do not give the moments. "
                "Take them from the predictions at js.sobol_design(inputs, 2**16, key=key)."
            )
        return _moments(self)


@compiled(light=True)
def _moments(chaos: Chaos) -> Moments:
    if chaos.output_shape:
        return jax.lax.map(_moments, chaos)
    coefficients = jnp.where(chaos.diagnostics.ok, chaos.coefficients, jnp.nan)
    return chaos_moments(coefficients, chaos.basis, chaos.reach)


FittedPolynomial = TypeVar("FittedPolynomial", bound=Polynomial, covariant=True, default=Polynomial)


class PolynomialModel(Model[FittedPolynomial]):
    """Terms that the runs cannot tell from lower ones are dropped, as on a two-level design."""

    @abc.abstractmethod
    def basis(
        self, x: Float[Array, "n d"], y: Float[Array, " n"], weights: Float[Array, " n"]
    ) -> Basis: ...


def least_squares(
    basis: Basis, terms: Orthonormal, runs: Runs, inputs: Inputs | None
) -> Polynomial:
    """The fit, which is a ``Chaos`` if the basis is orthonormal under some ``inputs``."""
    x, y, weights = runs.x, runs.y, runs.weights
    mean = weights @ y
    coordinates = (weights * (y - mean)) @ terms.columns
    coefficients = (terms.transform @ coordinates).at[0].add(mean)
    scatter = Scatter.of(terms, y - mean - terms.columns @ coordinates, weights)
    diagnostics = _diagnose(jnp.sum(weights > 0), terms.kept)
    if inputs is None:
        return Polynomial(diagnostics, coefficients, basis, scatter=scatter)
    reach = Reach.of(inputs, basis, terms, x, y, weights) if inputs.independent else None
    return Chaos(diagnostics, coefficients, basis, inputs.independent, reach, scatter=scatter)


class _FixedTerms(PolynomialModel[FittedPolynomial]):
    degree: int = eqx.field(static=True)
    hyperbolic: float = eqx.field(static=True, default=1.0)

    def _fit(self, x: Array, y: Array, weights: Array, inputs: Inputs | None) -> Polynomial:
        basis = self.basis(x, y, weights)
        terms = orthonormalise(jax.vmap(basis)(x), weights)
        return least_squares(basis, terms, Runs(x, y, weights), inputs)

    def leave_one_out(self, x: Array, y: Array, weights: Array) -> HeldOut:
        basis = orthonormalise(jax.vmap(self.basis(x, y, weights))(x), weights)
        errors = leave_one_out_errors(basis, y - weights @ y, weights)
        return HeldOut(errors, _diagnose(jnp.sum(weights > 0) - 1, basis.kept))

    def terms(self, dimension: int) -> int:
        return graded_entries(dimension, self.degree, self.hyperbolic).shape[1]

    def workspace(self, runs: int, dimension: int) -> int:
        return 4 * (runs + self.terms(dimension)) * self.terms(dimension)


def _diagnose(runs: Array, kept: Array) -> Diagnostics:
    # Terms may drop because of the design, but not merely because the runs gave out.
    rank = jnp.sum(kept)
    return Diagnostics.of(runs, jnp.where(runs > rank, jnp.minimum(rank + 1, len(kept)), len(kept)))


class ResponseSurface(_FixedTerms):
    """The full polynomial of a degree, with every cross term."""

    def __init__(self, degree: int = 2) -> None:
        self.degree = as_count("degree", degree, 0)

    def basis(self, x: Array, y: Array, weights: Array) -> GradedBasis:
        self.terms(x.shape[1])  # refuses too many before any work
        # Only the span of a full basis matters, so it needs no gradient.
        return GradedBasis(Recurrence.for_runs(*jax.lax.stop_gradient((x, weights)), self.degree))

    def train(self, x: Array, y: Array, weights: Array) -> Polynomial:
        return self._fit(x, y, weights, None)

    @property
    def label(self) -> str:
        return f"ResponseSurface (degree {self.degree})"


class PCE(_FixedTerms[Chaos]):
    """Polynomial chaos: the polynomials that are orthonormal under each input's distribution.

    They are Hermite's for a normal input, Legendre's for a uniform one, Laguerre's for a gamma
    and Jacobi's for a beta. The surrogate's ``mean`` and ``std`` come from its coefficients.

    Args:
        inputs: the distributions.
        degree: the highest degree.
        hyperbolic: keeps the terms whose powers have this norm within the degree. 1 keeps all of
            that total degree; less drops the interactions of high degree first.
    """

    inputs: Inputs = eqx.field(kw_only=True)

    def __init__(self, inputs: Inputs, degree: int = 2, *, hyperbolic: float = 1.0) -> None:
        self.inputs, self.degree = as_inputs(inputs), as_degree("degree", degree, 0)
        self.hyperbolic = as_number("hyperbolic", hyperbolic, lambda q: 0 < q <= 1, "in (0, 1]")
        self.terms(len(inputs))

    def basis(self, x: Array, y: Array, weights: Array) -> GradedBasis:
        return GradedBasis(chaos_recurrence(self.inputs, x.shape[1], self.degree), self.hyperbolic)

    def train(self, x: Array, y: Array, weights: Array) -> Chaos:
        return cast(Chaos, self._fit(x, y, weights, self.inputs))

    @property
    def label(self) -> str:
        hyperbolic = f", hyperbolic {self.hyperbolic:g}" if self.hyperbolic < 1 else ""
        return f"PCE (degree {self.degree}{hyperbolic})"


def as_degree(name: str, degree: int, minimum: int) -> int:
    if as_count(name, degree, minimum) > MAX_DEGREE:
        raise JsurrError(f"{name} must be at most {MAX_DEGREE}, not {degree}.")
    return int(degree)


def chaos_recurrence(inputs: Inputs, dimension: int, degree: int) -> Recurrence:
    return Recurrence.orthonormal_on(*inputs.matching(dimension).quadrature(), degree)
