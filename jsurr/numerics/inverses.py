"""Explicit inverses, for the few places that need every entry."""

import jax
import jax.numpy as jnp
from jax.scipy.linalg import solve_triangular
from jaxtyping import Array, Float

# Splitting smaller blocks, or more often, costs more in compilation than it saves.
LEAST_SPLIT, MAX_SPLITS = 256, 3


def inverse_upper(triangle: Float[Array, "k k"]) -> Float[Array, "k k"]:
    return solve_triangular(triangle, jnp.eye(len(triangle)), lower=False)


def cholesky_inverse(factor: Float[Array, "n n"], splits: int = MAX_SPLITS) -> Float[Array, "n n"]:
    """``(L L')^-1``. JAX lacks LAPACK's routine for it; blocks skip most products with zeros."""
    if len(factor) < LEAST_SPLIT or splits == 0:
        root = inverse_upper(factor.T)
        return root @ root.T
    half = len(factor) // 2
    head, tail = factor[:half, :half], factor[half:, half:]
    link = jax.lax.linalg.triangular_solve(head, factor[half:, :half], lower=True)
    tail_inverse = cholesky_inverse(tail, splits - 1)
    corner = -tail_inverse @ link
    head_inverse = cholesky_inverse(head, splits - 1) - link.T @ corner
    return jnp.block([[head_inverse, corner.T], [corner, tail_inverse]])
