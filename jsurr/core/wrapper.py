"""Surrogates that transform the inputs or the output of another, and carry its uncertainty."""

import abc
import dataclasses
from typing import Any, Self

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.core.predictive import Predictive, Transformed
from jsurr.core.surrogate import Surrogate
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt


class Wrapper(Surrogate):
    """``base``, at the points that ``to_base`` gives."""

    base: Surrogate

    def to_base(self, point: Float[Array, " d"]) -> Array:
        return point

    @property
    def dimension(self) -> int:
        return self.base.dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return self.base.value(self.to_base(point))

    @property
    def output_range(self) -> tuple[Scalar, Scalar]:
        return self.base.output_range

    @property
    def has_variance(self) -> bool:
        return self.base.has_variance

    def predictive(self, point: Float[Array, " d"]) -> Predictive:
        return self.base.predictive(self.to_base(point))

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        return self.base.covariance(jax.vmap(self.to_base)(points))

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        return self.base.paths(jax.vmap(self.to_base)(points), n, key)

    @property
    def trainable(self) -> Any:
        return self.base.trainable

    def with_trainable(self, parameters: Any) -> Self:
        return dataclasses.replace(self, base=self.base.with_trainable(parameters))

    @property
    def penalties(self) -> Float[Array, " r"]:
        return self.base.penalties

    @property
    def chosen_terms(self) -> Array | int:
        return self.base.chosen_terms


class OutputWrapper(Wrapper):
    """An increasing function of ``base``. It predicts the median."""

    @abc.abstractmethod
    def from_base(self, values: Array) -> Array: ...

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return self.from_base(self.base.value(point))

    @property
    def output_range(self) -> tuple[Scalar, Scalar]:
        low, high = self.base.output_range
        return self.from_base(low), self.from_base(high)

    def predictive(self, point: Float[Array, " d"]) -> Predictive:
        return Transformed(self.base.predictive(point), self.from_base)

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        """With the base's correlations."""
        inner = self.base.covariance(points)
        own = jax.vmap(lambda point: self.predictive(point).variances.model)(points)
        slopes = safe_sqrt(own * safe_reciprocal(jnp.diag(inner)))
        return inner * jnp.outer(slopes, slopes)

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        return self.from_base(self.base.paths(points, n, key))


class Shifted(OutputWrapper):
    """Another surrogate plus a constant, which is negative for a lower tail."""

    shift: Scalar

    def from_base(self, values: Array) -> Array:
        return values + self.shift

    @property
    def trainable(self) -> None:
        """The shift is right only for the base as it is."""
