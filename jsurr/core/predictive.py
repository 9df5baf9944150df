"""The distribution of a new run's output at one point.

A process or a polynomial gives a normal one, a wrapper transforms it, and a blend mixes several.
"""

import abc
import dataclasses
from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt

# A Gauss-Hermite rule. It has this many nodes for the sake of a floor's kink.
_NODES, _MASSES = np.polynomial.hermite_e.hermegauss(32)
_MASSES = _MASSES / _MASSES.sum()
# The score of an output that the distribution rules out. A surrogate's leaves must be finite.
LARGEST_SCORE = 1e6
BISECTIONS = 50


class Variances(NamedTuple):
    model: Scalar  # of what the runs leave unknown; more runs nearby reduce it
    noise: Scalar  # of a new run about the response, with any detail too fine for the model

    @property
    def total(self) -> Scalar:
        return self.model + self.noise


class Predictive(abc.ABC):
    @property
    @abc.abstractmethod
    def variances(self) -> Variances: ...

    @abc.abstractmethod
    def quantile(self, score: Scalar | float) -> Scalar:
        """The output at the probability ``Phi(score)``. A score of 0 gives the prediction."""

    @abc.abstractmethod
    def noise_quantile(self, score: Scalar | float) -> Scalar:
        """``quantile`` if the model were sure of the response. It costs as little as a value."""

    def score(self, y: Scalar) -> Scalar:
        """The least z for which y lies between the quantiles at -z and z. It has no gradient."""
        side = jnp.where(y > self.quantile(0.0), 1.0, -1.0)

        def halve(_: int, ends: tuple[Scalar, Scalar]) -> tuple[Scalar, Scalar]:
            low, high = ends
            middle = (low + high) / 2
            reached = side * self.quantile(side * jnp.sinh(middle)) >= side * y
            return jnp.where(reached, low, middle), jnp.where(reached, middle, high)

        ends = (jnp.zeros(()), jnp.arcsinh(jnp.asarray(LARGEST_SCORE, float)))
        return jnp.sinh(jax.lax.stop_gradient(jax.lax.fori_loop(0, BISECTIONS, halve, ends)[1]))


@dataclasses.dataclass
class Gaussian(Predictive):
    mean: Scalar
    model_variance: Scalar
    noise_variance: Scalar

    @property
    def variances(self) -> Variances:
        return Variances(self.model_variance, self.noise_variance)

    def quantile(self, score: Scalar | float) -> Scalar:
        return self.mean + jnp.where(score == 0, 0.0, score * safe_sqrt(self.variances.total))

    def noise_quantile(self, score: Scalar | float) -> Scalar:
        return self.mean + score * safe_sqrt(self.noise_variance)

    def score(self, y: Scalar) -> Scalar:
        score = jnp.abs(y - self.mean) / safe_sqrt(self.variances.total)
        return jax.lax.stop_gradient(jnp.where(y == self.mean, 0.0, jnp.fmin(score, LARGEST_SCORE)))


@dataclasses.dataclass
class Transformed(Predictive):
    """An increasing function of another output. Its variances take that one to be normal."""

    inner: Predictive
    function: Callable[[Array], Array]

    @property
    def variances(self) -> Variances:
        centre, inner = self.inner.quantile(0.0), self.inner.variances

        def variance(of_inner: Scalar) -> Scalar:
            values = self.function(centre + safe_sqrt(of_inner) * _NODES) - self.function(centre)
            found = _MASSES @ (values - _MASSES @ values) ** 2
            return jnp.where(jnp.isinf(of_inner), jnp.inf, found)

        model, total = variance(inner.model), variance(inner.total)
        return Variances(model, jnp.where(total > model, total - model, 0.0))

    def quantile(self, score: Scalar | float) -> Scalar:
        return self.function(self.inner.quantile(score))

    def noise_quantile(self, score: Scalar | float) -> Scalar:
        return self.function(self.inner.noise_quantile(score))


@dataclasses.dataclass
class Mixture(Predictive):
    """Member k is right with the probability ``w_k``, so their disagreement is uncertainty too.

    ``variance = sum_k w_k (variance_k + (prediction_k - prediction)^2)``
    """

    members: Sequence[Predictive]
    weights: Float[Array, " k"]

    def __post_init__(self) -> None:
        centres = [member.quantile(0.0) for member in self.members]
        centre = weighted_mean(self.weights, centres)
        self._between = weighted_sum(self.weights, [(each - centre) ** 2 for each in centres])
        each = [member.variances for member in self.members]
        self._within = Variances(
            *(weighted_sum(self.weights, own) for own in zip(*each, strict=True))
        )

    @property
    def variances(self) -> Variances:
        return Variances(self._within.model + self._between, self._within.noise)

    def quantile(self, score: Scalar | float) -> Scalar:
        """The members' mean quantile, which keeps to their range, widened for disagreement."""
        score = score * jnp.sqrt(1 + self._between * safe_reciprocal(self._within.total))
        return weighted_mean(self.weights, [member.quantile(score) for member in self.members])

    def noise_quantile(self, score: Scalar | float) -> Scalar:
        return weighted_mean(self.weights, [each.noise_quantile(score) for each in self.members])


def weighted_sum(weights: Float[Array, " k"], terms: Sequence[Array]) -> Array:
    """A term of weight 0 may be NaN, as that of a member that failed is."""
    products = (weights[k] * jnp.where(weights[k] > 0, term, 0.0) for k, term in enumerate(terms))
    return sum(products, jnp.zeros(()))


def weighted_mean(weights: Float[Array, " k"], terms: Sequence[Scalar]) -> Scalar:
    """Equal terms, such as those on a floor, give their value to the last digit."""
    leader = jnp.stack(terms)[jnp.argmax(weights)]
    return leader + weighted_sum(weights, [jnp.where(t == leader, 0.0, t - leader) for t in terms])
