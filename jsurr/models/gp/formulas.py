"""The kernels' formulas.

A radial function is written in the squared distance, so that it is smooth where it can be.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.runtime.decay import decay

# Below this a Taylor term stands in: it is exact to rounding, and has the right Hessian at 0.
NEAR_ZERO = 1e-12


class RadialFunction(NamedTuple):
    function: Callable[[Array], Array]
    least_trend: int | None = None  # the degree of trend that makes it positive definite
    has_shape: bool = True


def _of_distance(function: Callable[[Array], Array], value: float, slope: float) -> Callable:
    """``function(r)``, whose expansion at 0 is ``value + slope r^2``."""

    def of_squared(squared: Array) -> Array:
        near = squared < NEAR_ZERO
        far = function(jnp.sqrt(jnp.where(near, 1.0, squared)))
        return jnp.where(near, value + slope * squared, far)

    return of_squared


def _matern32(distance: Array) -> Array:
    s = math.sqrt(3) * distance
    return (1 + s) * decay(s)


def _matern52(distance: Array) -> Array:
    s = math.sqrt(5) * distance
    return (1 + s + s**2 / 3) * decay(s)


def _thin_plate(squared: Array) -> Array:
    return squared * jnp.log(jnp.where(squared > 0, squared, 1.0)) / 2


def _spline(u: Array) -> Array:
    return jnp.where(u < 0.2, 1 - 15 * u**2 + 30 * u**3, 1.25 * _short_of_1(u) ** 3)


def _short_of_1(u: Array) -> Array:
    return jnp.maximum(1 - u, 0.0)


RADIAL_FUNCTIONS = {
    "gaussian": RadialFunction(lambda squared: decay(squared / 2)),
    "matern52": RadialFunction(_of_distance(_matern52, 1.0, -5 / 6)),
    "matern32": RadialFunction(_of_distance(_matern32, 1.0, -3 / 2)),
    "inverse_multiquadric": RadialFunction(lambda squared: 1 / jnp.sqrt(1 + squared)),
    "multiquadric": RadialFunction(lambda squared: -jnp.sqrt(1 + squared), least_trend=0),
    "cubic": RadialFunction(_of_distance(lambda r: r**3, 0.0, 0.0), 1, has_shape=False),
    "thin_plate": RadialFunction(_thin_plate, least_trend=1, has_shape=False),
}
RADIAL_CORRELATIONS = ("gaussian", "matern52", "matern32")

# DACE's correlations are products of these, at each input's distance u in length scales.
FACTORS: dict[str, Callable[[Array], Array]] = {
    "exponential": decay,
    "linear": _short_of_1,
    "spherical": lambda u: _short_of_1(u) ** 2 * (1 + u / 2),
    "cubic": lambda u: _short_of_1(u) ** 2 * (1 + 2 * u),
    "spline": _spline,
}
