"""From held-out errors to the weights of a blend."""

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

# Goel et al. 2007. It keeps one lucky member from taking all the weight.
PRESS_ALPHA = 0.05


def press_weights(rmse: Float[Array, " k"], usable: Bool[Array, " k"]) -> Float[Array, " k"]:
    """Proportional to ``1 / (E_i + 0.05 mean(E))`` among the usable members, and 0 for the rest."""
    rmse = jnp.where(usable, rmse, 0.0)
    mean = jnp.sum(rmse) / jnp.maximum(1, jnp.sum(usable))
    scores = jnp.where(usable, 1 / (rmse / jnp.where(mean > 0, mean, 1.0) + PRESS_ALPHA), 0.0)
    return scores / jnp.where(jnp.any(usable), jnp.sum(scores), 1.0)
