"""From the members' errors to the weights of a blend."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsurr.core.cross_validation import root_mean_square
from jsurr.numerics.non_negative import non_negative_solve
from jsurr.numerics.scaling import safe_reciprocal

# Goel et al. 2007. It keeps one lucky member from taking all the weight.
PRESS_ALPHA = 0.05
# Lets members with the same errors share their weight.
CORRELATION_RIDGE = 1e-9

# A rule gets each member's RMSE, the correlations of their errors, and which are usable.
Rule = Callable[[Float[Array, " k"], Float[Array, "k k"], Bool[Array, " k"]], Float[Array, " k"]]


def merits(rmse: Float[Array, " k"], usable: Bool[Array, " k"]) -> Float[Array, " k"]:
    """The least error over each member's: 1 for the best, and 0 for one that is not usable."""
    least = jnp.min(jnp.where(usable, rmse, jnp.max(rmse)))
    return jnp.where(usable, jnp.where(rmse > 0, least * safe_reciprocal(rmse), 1.0), 0.0)


def normalised(scores: Float[Array, " k"]) -> Float[Array, " k"]:
    return scores * safe_reciprocal(jnp.sum(scores))


def press_weights(rmse: Float[Array, " k"], usable: Bool[Array, " k"]) -> Float[Array, " k"]:
    """Proportional to ``1 / (E_i + 0.05 mean(E))`` among the usable members, and 0 for the rest."""
    rmse = jnp.where(usable, rmse, 0.0)
    mean = jnp.sum(rmse) / jnp.maximum(1, jnp.sum(usable))
    return normalised(jnp.where(usable, 1 / (rmse * safe_reciprocal(mean) + PRESS_ALPHA), 0.0))


def _optimal(rmse: Array, correlations: Array, usable: Array) -> Array:
    """The least ``w' C w`` over ``w >= 0``, solved for ``w_i E_i`` so that sizes do not matter."""
    merit = merits(rmse, usable)
    ridged = jnp.fill_diagonal(correlations, 1 + CORRELATION_RIDGE, inplace=False)
    return merit * non_negative_solve(ridged, merit) * usable


RULES: dict[str, Rule] = {
    "press": lambda rmse, _, usable: press_weights(rmse, usable),
    "best": lambda rmse, _, usable: jax.nn.one_hot(jnp.argmax(merits(rmse, usable)), len(rmse)),
    "diagonal": lambda rmse, _, usable: merits(rmse, usable) ** 2,
    "optimal": _optimal,
    "equal": lambda rmse, _, usable: usable.astype(float),
}


def weigh(
    rule: str, errors: Float[Array, "k n"], weights: Float[Array, " n"], usable: Bool[Array, " k"]
) -> tuple[Float[Array, " k"], Float[Array, " k"]]:
    """The members' weights and RMSE. Both are 0 for a member that is not usable."""
    errors = jnp.where(usable[:, None], errors, 0.0)
    rmse = root_mean_square(errors, weights)
    scaled = errors * safe_reciprocal(rmse)[:, None]
    return normalised(RULES[rule](rmse, (scaled * weights[None]) @ scaled.T, usable)), rmse
