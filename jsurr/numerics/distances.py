"""Euclidean distances between a point and many."""

import jax.numpy as jnp
from jaxtyping import Array, Float

# Written-out sums fuse with the kernel and vectorise over the runs, but compile slowly when long.
MAX_UNROLLED_INPUTS = 24


def squared_distances(
    point: Float[Array, " d"], centres: Float[Array, "d n"]
) -> Float[Array, " n"]:
    """From differences. A matrix product would lose the digits between near-equal points."""
    if len(point) > MAX_UNROLLED_INPUTS:
        return jnp.sum((point[None] - centres.T) ** 2, axis=1)
    return sum(((point[j] - centres[j]) ** 2 for j in range(len(point))), jnp.zeros(()))
