"""Explicit inverses, for the few places that need every entry."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.runtime.lapack import solve_lower

# Splitting smaller blocks, or more often, costs more in compilation than it saves.
LEAST_SPLIT, MAX_SPLITS = 256, 3


def inverse_upper(triangle: Float[Array, "k k"]) -> Float[Array, "k k"]:
    return solve_lower(triangle.T, jnp.eye(len(triangle)), transposed=True)


def cholesky_inverse(factor: Float[Array, "n n"], splits: int = MAX_SPLITS) -> Float[Array, "n n"]:
    """``(L L')^-1``. JAX lacks LAPACK's routine for it; blocks skip most products with zeros."""
    if len(factor) < LEAST_SPLIT or splits == 0:
        root = inverse_upper(factor.T)
        return root @ root.T
    half = len(factor) // 2
    head, tail = factor[:half, :half], factor[half:, half:]
    link = solve_lower(head, factor[half:, :half].T, transposed=True).T
    tail_inverse = cholesky_inverse(tail, splits - 1)
    corner = -tail_inverse @ link
    head_inverse = cholesky_inverse(head, splits - 1) - link.T @ corner
    return jnp.block([[head_inverse, corner.T], [corner, tail_inverse]])
