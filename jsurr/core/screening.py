"""A quick, optimistic leave-one-out, by which ``Auto`` weighs its members."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar


class Screening(NamedTuple):
    """Each run's prediction from the others, with whatever was tuned or chosen left as it is."""

    predictions: Float[Array, " n"]
    variances: Float[Array, " n"]
    optimism: Scalar  # about how many times too small the errors are for that
    tested: Bool[Array, " n"]


def optimism_of(parameters_per_run: Scalar) -> Scalar:
    """Tuning flatters by about ``exp(1.2 p / n)``. The root of that ranks models as well."""
    return jnp.exp(0.6 * parameters_per_run)
