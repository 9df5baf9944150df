"""The mean and variance of a chaos, which its coefficients give only if it extrapolates well.

Under a long-tailed input, a term of high degree has nearly all its variance far beyond the runs.
A tiny error in its coefficient then swamps the output's own variance, and held-out errors show
nothing. In that case each input is held at the edge of its runs.
"""

from typing import NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.inputs.joint import Inputs
from jsurr.models.polynomial.basis import Basis
from jsurr.numerics.least_squares import Orthonormal
from jsurr.numerics.recurrences import orthonormal_values
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.trees import select

# Beyond the runs, an output that has no surprises adds a share to its variance of up to this, plus
# twice the share at their edge.
LEAST_ROOM = 0.03
# Past this share at the edge, the variance beyond the runs is too large to leave out.
HEAVY_EDGE = 0.25
# The coefficients are trusted to give more while their jackknife error is below this share of the
# std. It is stricter for a light edge, where nothing in the runs suggests that there is more.
TRUSTED_AT_LIGHT_EDGE, TRUSTED_AT_HEAVY_EDGE = 0.005, 0.03
# A held std of this many times the runs' own means that the polynomial swings between them too.
SWINGING = 1.2
# Where a run's leverage is nearer to 1 than this, its residual is rounding.
LEAST_SLACK = 1e-9
# The held variance is a sum that cancels. It is of use while rounding is below this share of it.
MOST_ROUNDING = 0.01


class Reach(eqx.Module):
    """How far the runs go, and how well they fix the coefficients."""

    low: Float[Array, " d"]
    high: Float[Array, " d"]
    # E[P_k P_l] of each input's polynomials, with the input held from low to high.
    products: Float[Array, "d degrees degrees"]
    coefficient_error: Scalar  # the norm of the coefficients' jackknife standard errors
    # The largest run's share of their variance, or if more, an input's probability beyond them.
    edge_share: Scalar
    runs_std: Scalar

    @classmethod
    def of(
        cls, inputs: Inputs, basis: Basis, terms: Orthonormal, x: Array, y: Array, weights: Array
    ) -> "Reach":
        low = jnp.min(x, axis=0, where=weights[:, None] > 0, initial=jnp.inf)
        high = jnp.max(x, axis=0, where=weights[:, None] > 0, initial=-jnp.inf)
        nodes, masses = inputs.quadrature()
        held = jnp.clip(nodes, low[None], high[None])
        recurrence = basis.recurrence
        values = jax.vmap(orthonormal_values, (0, None, None))(
            jax.vmap(recurrence.scaling)(held), recurrence.shifts, recurrence.norms
        )
        products = jnp.einsum("mj,mkj,mlj->jkl", masses, values, values)

        centred = y - weights @ y
        squares = weights * centred**2
        uncovered = jnp.max(jnp.sum(masses, axis=0, where=held != nodes))
        edge_share = jnp.maximum(jnp.max(squares) * safe_reciprocal(jnp.sum(squares)), uncovered)
        error = _jackknife_error(terms, centred, weights)
        return cls(low, high, products, error, edge_share, safe_sqrt(jnp.sum(squares)))


def _jackknife_error(terms: Orthonormal, centred: Array, weights: Array) -> Scalar:
    """The root sum of squares of the changes that leaving out each run makes."""
    columns, transform, _ = terms
    residuals = centred - columns @ ((weights * centred) @ columns)
    slack = jnp.maximum(1 - weights * jnp.sum(columns**2, axis=1), LEAST_SLACK)
    changes = (weights * residuals / slack)[:, None] * (columns @ transform.T)
    return safe_sqrt(jnp.sum(changes**2))


class Moments(NamedTuple):
    """NaN where the runs do not determine them."""

    mean: Scalar
    std: Scalar
    held: Bool[Array, ""]  # whether the polynomial is not to be trusted beyond the runs


def chaos_moments(coefficients: Float[Array, " k"], basis: Basis, reach: Reach | None) -> Moments:
    """Of one output, for independent inputs."""
    plain = Moments(coefficients[0], safe_sqrt(jnp.sum(coefficients[1:] ** 2)), jnp.array(False))
    if reach is None:
        return plain

    light = reach.edge_share <= HEAVY_EDGE
    trusted = jnp.where(light, TRUSTED_AT_LIGHT_EDGE, TRUSTED_AT_HEAVY_EDGE)

    def checked() -> Moments:
        mean, std = _held_moments(coefficients, basis, reach.products)
        plausible = plain.std**2 <= (1 + LEAST_ROOM + 2 * reach.edge_share) * std**2
        known = light & (std <= SWINGING * reach.runs_std)
        held = Moments(
            jnp.where(known, mean, jnp.nan), jnp.where(known, std, jnp.nan), jnp.array(True)
        )
        return select(plausible, plain, held)

    return jax.lax.cond(reach.coefficient_error > trusted * plain.std, checked, lambda: plain)


def _held_moments(coefficients: Array, basis: Basis, products: Array) -> tuple[Scalar, Scalar]:
    """The mean of two terms' product is the product, over the inputs, of their factors' means."""

    def times_input(gram: Array, own: tuple[Array, Array]) -> tuple[Array, None]:
        degrees, table = own
        return gram * table[degrees][:, degrees], None

    ones = jnp.ones((len(coefficients), len(coefficients)))
    gram, _ = jax.lax.scan(times_input, ones, (basis.powers.T.astype(int), products))
    varying = coefficients.at[0].set(0.0)
    offset = gram[0] @ varying
    variance = varying @ gram @ varying - offset**2
    rounding = EPSILON * (jnp.abs(varying) @ jnp.abs(gram) @ jnp.abs(varying))
    usable = rounding <= MOST_ROUNDING * variance
    mean, std = coefficients[0] + offset, safe_sqrt(variance)
    return jnp.where(usable, mean, jnp.nan), jnp.where(usable, std, jnp.nan)
