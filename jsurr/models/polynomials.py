"""Polynomials by weighted least squares: response surfaces and polynomial chaos."""

import abc

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.model import HeldOut, Model
from jsurr.core.surrogate import Expansion
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import QUADRATURE_NODES
from jsurr.inputs.joint import Inputs
from jsurr.models.basis import PolynomialBasis, count_terms
from jsurr.numerics.checks import as_count, as_instance
from jsurr.numerics.least_squares import leave_one_out_errors, orthonormalise


class Polynomial(Expansion):
    """Its ``coefficients`` multiply the orthonormal ``basis``; a dropped term's is 0."""

    basis: PolynomialBasis

    @property
    def dimension(self) -> int:
        return self.basis.dimension

    def features(self, point: Float[Array, " d"]) -> Float[Array, " k"]:
        return self.basis(point)


class PolynomialModel(Model):
    """Terms that the runs cannot tell from lower ones are dropped, as on a two-level design."""

    degree: int = eqx.field(static=True)

    @abc.abstractmethod
    def basis(self, x: Float[Array, "n d"], weights: Float[Array, " n"]) -> PolynomialBasis: ...

    def train(self, x: Array, y: Array, weights: Array) -> Polynomial:
        basis = self.basis(x, weights)
        columns, transform, kept = orthonormalise(jax.vmap(basis)(x), weights)
        mean = weights @ y
        coefficients = transform @ ((weights * (y - mean)) @ columns)
        diagnostics = _diagnose(jnp.sum(weights > 0), kept)
        return Polynomial(diagnostics, coefficients.at[0].add(mean), basis)

    def leave_one_out(self, x: Array, y: Array, weights: Array) -> HeldOut:
        basis = orthonormalise(jax.vmap(self.basis(x, weights))(x), weights)
        errors = leave_one_out_errors(basis, y - weights @ y, weights)
        return HeldOut(errors, _diagnose(jnp.sum(weights > 0) - 1, basis.kept))

    def workspace(self, runs: int, dimension: int) -> int:
        terms = count_terms(dimension, self.degree)
        return 4 * (runs + terms) * terms


def _diagnose(runs: Array, kept: Array) -> Diagnostics:
    # Terms may drop because of the design, but not merely because the runs gave out.
    rank = jnp.sum(kept)
    return Diagnostics.of(runs, jnp.where(runs > rank, jnp.minimum(rank + 1, len(kept)), len(kept)))


class ResponseSurface(PolynomialModel):
    """The full polynomial of a degree, with every cross term."""

    def __init__(self, degree: int = 2) -> None:
        self.degree = as_count("degree", degree, 0)

    def basis(self, x: Array, weights: Array) -> PolynomialBasis:
        return PolynomialBasis.for_runs(x, weights, self.degree)

    @property
    def label(self) -> str:
        return f"ResponseSurface (degree {self.degree})"


class PCE(PolynomialModel):
    """Polynomial chaos: the polynomials that are orthonormal under each input's distribution.

    They are Hermite's for a normal input and Legendre's for a uniform one. The first coefficient
    is therefore the surrogate's mean, and the squares of the others sum to its variance.
    """

    inputs: Inputs

    def __init__(self, inputs: Inputs, degree: int = 2) -> None:
        self.inputs = as_instance("inputs", inputs, Inputs, "js.Inputs({...})")
        self.degree = as_count("degree", degree, 0)
        count_terms(len(inputs), self.degree)
        if self.degree >= QUADRATURE_NODES:
            raise JsurrError(f"degree must be below {QUADRATURE_NODES}, not {degree}.")

    def basis(self, x: Array, weights: Array) -> PolynomialBasis:
        if x.shape[1] != len(self.inputs):
            raise JsurrError(
                f"x has {x.shape[1]} columns, but there are {len(self.inputs)} inputs."
            )
        nodes, masses = zip(*(each.quadrature() for each in self.inputs.distributions), strict=True)
        return PolynomialBasis.orthonormal_on(
            jnp.stack(nodes, axis=1), jnp.asarray(np.stack(masses, axis=1)), self.degree
        )

    @property
    def label(self) -> str:
        return f"PCE (degree {self.degree})"
