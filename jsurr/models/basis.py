"""Products of orthonormal polynomials, up to a total degree."""

import functools
import itertools
import math
from collections import Counter

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.errors import JsurrError
from jsurr.numerics.scaling import Scaling, safe_reciprocal, safe_sqrt

# Least squares costs runs x terms^2, and needs more runs than terms.
MAX_TERMS = 3000
# An input with m distinct values has no polynomial of degree m; rounding leaves less than this.
VANISHING_NORM = 1e-7


def count_terms(dimension: int, degree: int) -> int:
    terms = math.comb(dimension + degree, degree)
    if terms > MAX_TERMS:
        raise JsurrError(
            f"Degree {degree} in {dimension} inputs has {terms:,} terms, and the limit is "
            f"{MAX_TERMS:,}. Lower the degree, or use js.Kriging()."
        )
    return terms


@functools.cache
def _factors(dimension: int, degree: int) -> np.ndarray:
    """Each term's factors, as indices into the flat table of (power, input), padded with P_0.

    The order is graded and lexicographic, so that dropping dependent terms keeps the low ones.
    """
    factors = np.zeros((max(1, min(dimension, degree)), count_terms(dimension, degree)), np.int32)
    terms = itertools.chain.from_iterable(
        itertools.combinations_with_replacement(range(dimension), total)
        for total in range(degree + 1)
    )
    for term, inputs in enumerate(terms):
        for slot, (column, power) in enumerate(Counter(inputs).items()):
            factors[slot, term] = power * dimension + column
    return factors


class PolynomialBasis(eqx.Module):
    """For each standardised input, ``P_k+1 = ((z - shift_k) P_k - norm_k-1 P_k-1) / norm_k``."""

    scaling: Scaling
    shifts: Float[Array, "degree d"]
    norms: Float[Array, "degree d"]

    @classmethod
    def orthonormal_on(
        cls, nodes: Float[Array, "m d"], weights: Float[Array, "m d"], degree: int
    ) -> "PolynomialBasis":
        """Stieltjes' procedure, on each column's own discrete distribution."""
        count_terms(nodes.shape[1], degree)
        scaling = jax.vmap(Scaling.of, 1)(nodes, weights)
        z = jax.vmap(scaling)(nodes)

        def raise_degree(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
            current, scaled_previous = state
            shift = jnp.sum(weights * z * current**2, axis=0)
            following = (z - shift[None]) * current - scaled_previous
            norm = safe_sqrt(jnp.sum(weights * following**2, axis=0))
            norm = jnp.where(norm < VANISHING_NORM, 0.0, norm)
            state = (following * safe_reciprocal(norm)[None], norm[None] * current)
            return state, jnp.stack([shift, norm])

        start = (jnp.ones_like(z), jnp.zeros_like(z))
        _, recurrence = jax.lax.scan(raise_degree, start, length=degree)
        return cls(scaling, recurrence[:, 0], recurrence[:, 1])

    @classmethod
    def for_runs(
        cls, x: Float[Array, "n d"], weights: Float[Array, " n"], degree: int
    ) -> "PolynomialBasis":
        """A well-conditioned basis. Only its span matters, so it needs no gradient."""
        x, weights = jax.lax.stop_gradient((x, weights))
        return cls.orthonormal_on(x, jnp.broadcast_to(weights[:, None], x.shape), degree)

    @property
    def dimension(self) -> int:
        return self.shifts.shape[-1]

    def __call__(self, point: Float[Array, " d"]) -> Float[Array, " terms"]:
        z = self.scaling(point)
        table, scaled_previous = [jnp.ones_like(z)], 0.0
        for shift, norm in zip(self.shifts, self.norms, strict=True):
            following = ((z - shift) * table[-1] - scaled_previous) * safe_reciprocal(norm)
            scaled_previous = norm * table[-1]
            table.append(following)
        flat = jnp.concatenate(table)
        slots = _factors(self.dimension, len(self.shifts))
        return functools.reduce(jnp.multiply, (flat[slot] for slot in slots))
