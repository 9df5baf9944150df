"""The three-term recurrence of orthonormal polynomials."""

import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsurr.numerics.scaling import safe_reciprocal

# Written out, a short recurrence fuses with its use; a long one would compile slowly.
MAX_UNROLLED_DEGREE = 4


def orthonormal_values(z: Array, shifts: Array, norms: Array) -> Array:
    """``P_0 = 1`` and ``P_k+1 = ((z - shift_k) P_k - norm_k-1 P_k-1) / norm_k``, stacked."""
    if not len(shifts):
        return jnp.ones_like(z)[None]

    def raise_degree(state: tuple[Array, Array], step: tuple[Array, Array]) -> tuple:
        (current, scaled_previous), (shift, norm) = state, step
        following = ((z - shift) * current - scaled_previous) * safe_reciprocal(norm)
        return (following, norm * current), following

    start, unroll = (jnp.ones_like(z), jnp.zeros_like(z)), len(shifts) <= MAX_UNROLLED_DEGREE
    _, rows = jax.lax.scan(raise_degree, start, (shifts, norms), unroll=unroll)
    return jnp.concatenate([start[0][None], rows])
