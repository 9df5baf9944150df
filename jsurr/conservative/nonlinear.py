"""A surrogate that is not linear in its parameters, in coordinates where it nearly is."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.baseline import Baseline, error_unit
from jsurr.core.surrogate import Surrogate
from jsurr.numerics.inverses import inverse_upper
from jsurr.numerics.scaling import Scaling, safe_reciprocal, safe_sqrt
from jsurr.runtime.lapack import cholesky

# Limits the stretch of a direction that hardly moves the predictions, and is far from straight.
FLAT = 1e-4


class Nonlinear(NamedTuple):
    """A ``change`` moves a constant and the parameters. Its units are those of a ``Baseline``."""

    surrogate: Surrogate
    x: Float[Array, "n d"]
    y: Float[Array, " n"]
    weights: Float[Array, " n"]
    unit: Scalar
    centre: Scalar
    sign: Scalar
    prior_scale: Scalar
    origin: Float[Array, " k"]
    transform: Float[Array, "k k"]

    @classmethod
    def of(
        cls, surrogate: Surrogate, x: Array, y: Array, weights: Array, sign: float
    ) -> "Nonlinear":
        """``y`` has been multiplied by ``sign``, as the predictions will be."""
        errors = y - sign * jax.vmap(surrogate.value)(x)
        centre, unit = weights @ y, error_unit(errors, y - weights @ y, weights)
        origin = jnp.append(0.0, ravel_pytree(surrogate.trainable)[0])
        # The solution does not depend on the coordinates, so they need no gradient.
        centre, unit, origin = jax.lax.stop_gradient(
            (centre, jnp.where(unit > 0, unit, 1.0), origin)
        )
        prior_scale = safe_reciprocal(Scaling.of(y, weights).inverse_spread) / unit
        frame = (unit, centre, jnp.asarray(sign), prior_scale, origin, jnp.eye(len(origin)))
        raw = cls(surrogate, x, (y - centre) / unit, weights, *frame)

        jacobian = jax.jacfwd(jax.lax.stop_gradient(raw).residuals)(jnp.zeros_like(origin))
        norms = jnp.linalg.norm(jacobian, axis=0)
        scales = 1 / jnp.where(norms > 0, norms, 1.0)
        return raw._replace(transform=scales[:, None] * _whitener(jacobian * scales[None], FLAT))

    @property
    def size(self) -> int:
        return len(self.origin)

    def changed(self, change: Float[Array, " k"]) -> tuple[Surrogate, Scalar]:
        """The surrogate, and the constant that is added to ``sign`` times its predictions."""
        _, unflatten = ravel_pytree(self.surrogate.trainable)
        flat = self.origin + self.transform @ change
        return self.surrogate.with_trainable(unflatten(flat[1:])), flat[0]

    def predictions(self, change: Float[Array, " k"]) -> Float[Array, " n"]:
        surrogate, constant = self.changed(change)
        return (self.sign * jax.vmap(surrogate.value)(self.x) - self.centre + constant) / self.unit

    def penalties(self, change: Float[Array, " k"]) -> Array:
        return self.prior_scale * self.changed(change)[0].penalties

    def residuals(self, change: Float[Array, " k"]) -> Array:
        errors = safe_sqrt(self.weights) * (self.predictions(change) - self.y)
        return jnp.append(errors, self.penalties(change))

    def cost(self, change: Float[Array, " k"]) -> Scalar:
        return jnp.sum(self.residuals(change) ** 2) / 2

    def linearised(self, change: Array, damping: Scalar) -> tuple[Baseline, Array, Array]:
        """A baseline at the damped Gauss-Newton step from ``change``.

        Also that step, in the baseline's coordinates, and the map from those to these.
        """
        slopes, jacobian = jax.jacfwd(lambda z: (self.predictions(z), self.residuals(z)))(change)
        whitener = _whitener(jacobian, damping)
        columns, step = slopes @ whitener, -(self.residuals(change) @ jacobian) @ whitener
        fitted, kept = self.predictions(change) + columns @ step, jnp.ones(self.size, bool)
        return Baseline(columns, kept, self.y, fitted, self.weights, self.unit), step, whitener


def _whitener(jacobian: Array, damping: float | Scalar) -> Array:
    """Upper triangular and undamped at first, so that the first coordinate stays the constant."""
    ridge = jnp.diag(jnp.full(jacobian.shape[1], damping).at[0].set(0.0))
    return inverse_upper(cholesky(jacobian.T @ jacobian + ridge).T)
