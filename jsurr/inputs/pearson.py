"""The gamma and beta distributions: their quantiles need a search, but their Gauss rules do not."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike

from jsurr.checks.values import as_positive, is_traced
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import GAUSS_NODES, ByMoments, as_interval
from jsurr.inputs.incomplete import beta_tail, gamma_tail
from jsurr.numerics.recurrences import orthonormal_values
from jsurr.numerics.roots import increasing_root

# The searches are over a logarithm or a logit, within the range of a float.
SEARCH_LIMIT = 700.0


def _invert(excess: Callable[[Array, Any], Array], shapes: Any, scores: ArrayLike) -> Array:
    """For each score, the root of ``excess(t, (shapes, score))``."""

    def root(score: Array) -> Array:
        return increasing_root(excess, (shapes, score), -SEARCH_LIMIT, SEARCH_LIMIT)

    scores = jnp.asarray(scores, float)
    return jax.vmap(root)(scores.ravel()).reshape(scores.shape)


def _gauss_rule(diagonal: Array, beside: Array) -> tuple[Array, Array]:
    """Golub and Welsch, from the recurrence of the orthonormal polynomials."""
    nodes = jnp.linalg.eigvalsh(jnp.diag(diagonal) + jnp.diag(beside, 1) + jnp.diag(beside, -1))
    # Christoffel's formula. The eigenvectors would lose the tiny weights of the far nodes.
    return nodes, 1 / jnp.sum(orthonormal_values(nodes, diagonal[:-1], beside) ** 2, axis=0)


def _gamma_excess(log_value: Array, data: Any) -> Array:
    shape, score = data
    # The smaller tail keeps its digits.
    side = jnp.where(score < 0, 1.0, -1.0)
    return side * (gamma_tail(shape, jnp.exp(log_value), side < 0) - ndtr(side * score))


def _beta_excess(logit: Array, data: Any) -> Array:
    (a, b), score = data
    side = jnp.where(score < 0, 1.0, -1.0)
    return side * (beta_tail(a, b, jax.nn.sigmoid(side * logit), side < 0) - ndtr(side * score))


class Gamma(ByMoments):
    """The gamma distribution. Its orthonormal polynomials are Laguerre's."""

    def __check_init__(self) -> None:
        as_positive("A gamma's mean", self.mean)

    @property
    def shape(self) -> float:
        return (self.mean / self.std) ** 2

    @property
    def scale(self) -> float:
        return self.std**2 / self.mean

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.scale * jnp.exp(_invert(_gamma_excess, jnp.asarray(self.shape), scores))

    def cdf(self, values: ArrayLike) -> Array:
        return gamma_tail(self.shape, jnp.maximum(values, 0.0) / self.scale, upper=False)

    def survival(self, values: ArrayLike) -> Array:
        return gamma_tail(self.shape, jnp.maximum(values, 0.0) / self.scale, upper=True)

    def quadrature(self) -> tuple[Array, Array]:
        k = np.arange(GAUSS_NODES)
        offsets, masses = _gauss_rule(jnp.asarray(2.0 * k), jnp.sqrt(k[1:] * (k[:-1] + self.shape)))
        return self.mean + self.scale * offsets, masses


class Beta(ByMoments):
    """The beta distribution from ``low`` to ``high``. Its orthonormal polynomials are Jacobi's."""

    low: float
    high: float

    def __init__(self, mean: float, std: float, low: float = 0.0, high: float = 1.0) -> None:
        super().__init__(mean, std)
        self.low, self.high = as_interval("Beta", low, high)
        room = (self.mean - self.low) * (self.high - self.mean)
        if not is_traced(room, self.std) and self.std**2 >= room:
            raise JsurrError(
                f"No beta distribution from {low:g} to {high:g} has the mean {mean:g} and the std "
                f"{std:g}. It needs std^2 < (mean - low) (high - mean)."
            )

    @property
    def shapes(self) -> tuple[Array, Array]:
        below, above = self.mean - self.low, self.high - self.mean
        total = jnp.asarray((below * above / self.std**2 - 1) / (self.high - self.low))
        return total * below, total * above

    def from_normal(self, scores: ArrayLike) -> Array:
        shares = jax.nn.sigmoid(_invert(_beta_excess, self.shapes, scores))
        return self.low + (self.high - self.low) * shares

    def cdf(self, values: ArrayLike) -> Array:
        shares = (jnp.asarray(values) - self.low) / (self.high - self.low)
        return beta_tail(*self.shapes, jnp.clip(shares, 0.0, 1.0), upper=False)

    def survival(self, values: ArrayLike) -> Array:
        shares = (self.high - jnp.asarray(values)) / (self.high - self.low)
        return beta_tail(*self.shapes, jnp.clip(shares, 0.0, 1.0), upper=True)

    def quadrature(self) -> tuple[Array, Array]:
        # The chain sequence of the beta moments, whose first term is the mean share.
        (a, b), k = self.shapes, np.arange(1, GAUSS_NODES)
        total = 2 * k + a + b
        even = k * (k + b - 1) / ((total - 2) * (total - 1))
        odd = jnp.append(a / (a + b), (k + a) * (k + a + b - 1) / ((total - 1) * total))
        shares, masses = _gauss_rule(odd.at[1:].add(even), jnp.sqrt(odd[:-1] * even))
        return self.low + (self.high - self.low) * shares, masses
