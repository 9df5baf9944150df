"""Weighted nonlinear least squares, with gradients at the solution."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.numerics.implicit import implicit_solution

TOLERANCE = 1e-11
# A fit has settled when no one parameter could take more than this from the root mean square
# of the errors. They should be scaled to about 1. A network never meets the tolerance above.
SETTLED = 3e-3
# Makes parameters that have the same effect solvable, without bending the others.
RIDGE = 1e-13


def nonlinear_least_squares(
    errors: Callable[[Array, Any], Float[Array, " n"]],
    start: Float[Array, " p"],
    data: Any,
    weights: Float[Array, " n"],
    penalty: Scalar,
    max_steps: int,
) -> tuple[Float[Array, " p"], Bool[Array, ""]]:
    """Minimise ``weights . errors^2 + penalty |p - start|^2``. Also says whether it settled."""
    import optimistix  # slow to import

    live = (start, data, weights, penalty)
    start, data, weights, penalty = jax.lax.stop_gradient(live)

    def residuals(point: Array) -> Array:
        misfit = jnp.sqrt(weights) * errors(point, data)
        return jnp.append(misfit, jnp.sqrt(penalty) * (point - start))

    def natural_units(point: Array) -> tuple[Array, Array]:
        """How far each parameter moves the residuals by 1, and the slope in those units."""
        jacobian = jax.jacfwd(residuals)(point)
        norms = jnp.linalg.norm(jacobian, axis=0)
        units = 1 / jnp.where(norms > 0, norms, 1.0)
        # On a plateau no slope says that the search is over.
        plateau = jnp.all(norms == 0) & jnp.any(residuals(point) != 0)
        return units, jnp.where(plateau, jnp.nan, (residuals(point) @ jacobian) * units)

    def descend(point: Array, _: None) -> tuple[Array, None]:
        # The damping treats all parameters alike, so each round first rescales them.
        units = natural_units(point)[0]
        solver = optimistix.LevenbergMarquardt(TOLERANCE, TOLERANCE)
        found = optimistix.least_squares(
            lambda step, _: residuals(point + units * step),
            solver,
            jnp.zeros_like(point),
            max_steps=-(-max_steps // 2),
            throw=False,
        )
        return point + units * found.value, None

    best, _ = jax.lax.scan(descend, start, length=2)
    units, slope = natural_units(best)

    def stationarity(scaled: Array, live: Any, frozen: tuple[Array, Array]) -> Array:
        (start, data, weights, penalty), (best, units) = live, frozen

        def cost(scaled: Array) -> Scalar:
            point = best + units * scaled
            return weights @ errors(point, data) ** 2 + penalty * jnp.sum((point - start) ** 2)

        return jax.grad(cost)(scaled) + RIDGE * scaled

    drift = implicit_solution(stationarity, jnp.zeros_like(best), live, (best, units))
    return best + units * drift, jnp.max(jnp.abs(slope)) < SETTLED
