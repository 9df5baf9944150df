"""The least-squares fit that a conservative one departs from, in coordinates of size 1."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.numerics.least_squares import Orthonormal
from jsurr.numerics.scaling import safe_sqrt

# Residuals below this share of y's spread are rounding, and must not be scaled up to 1.
LEAST_UNIT = 1e-13


def error_unit(errors: Array, centred_y: Array, weights: Array) -> Scalar:
    return safe_sqrt(weights @ (errors**2 + (LEAST_UNIT * centred_y) ** 2))


class Baseline(NamedTuple):
    """A ``change`` predicts ``fitted + columns @ change``, with squared error ``1 + |change|^2``.

    ``y`` and ``fitted`` are centred, and divided by ``unit``: the residuals' root mean square.
    """

    columns: Float[Array, "n k"]
    kept: Bool[Array, " k"]
    y: Float[Array, " n"]
    fitted: Float[Array, " n"]
    weights: Float[Array, " n"]
    unit: Scalar

    @classmethod
    def of(cls, basis: Orthonormal, y: Array, weights: Array) -> "Baseline":
        y = y - weights @ y
        fitted = basis.columns @ ((weights * y) @ basis.columns)
        unit = error_unit(y - fitted, y, weights)
        divisor = jnp.where(unit > 0, unit, 1.0)
        return cls(basis.columns, basis.kept, y / divisor, fitted / divisor, weights, unit)

    @property
    def size(self) -> int:
        return self.columns.shape[1]

    def cost(self, change: Float[Array, " k"]) -> Scalar:
        return (1 + change @ change) / 2

    def penalties(self, change: Float[Array, " k"]) -> Array:
        return jnp.zeros(0)

    def predictions(self, change: Float[Array, " k"]) -> Float[Array, " n"]:
        return self.fitted + self.columns @ change
