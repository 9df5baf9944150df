"""Distributions that are given by their limits."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax.scipy.special import ndtr, ndtri
from jaxtyping import Array, ArrayLike

from jsurr.checks.values import as_instance, as_number, as_positive, is_traced
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import (
    LEAST_DIFFERENCE,
    Distribution,
    as_interval,
    unit_legendre_rule,
)

# Floats end near 1e-308. This much probability between the limits, which a normal has beyond 35
# standard deviations, leaves room for the tails of what is kept.
LEAST_MASS, LEAST_TAIL = 1e-280, 1e-305


class _ByLimits(Distribution):
    low: float
    high: float

    @property
    def mean(self) -> Array:
        nodes, masses = self.quadrature()
        return masses @ nodes

    @property
    def std(self) -> Array:
        nodes, masses = self.quadrature()
        return jnp.sqrt(masses @ (nodes - masses @ nodes) ** 2)


class LogUniform(_ByLimits):
    """Equally likely in every decade from ``low`` to ``high``."""

    def __init__(self, low: float, high: float) -> None:
        self.low, self.high = as_interval("LogUniform", as_positive("low", low), high)

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.low * (self.high / self.low) ** ndtr(scores)

    def cdf(self, values: ArrayLike) -> Array:
        ratios = jnp.clip(jnp.asarray(values), self.low, self.high) / self.low
        return jnp.minimum(jnp.log(ratios) / jnp.log(self.high / self.low), 1.0)


class Triangular(_ByLimits):
    """Its density rises in a straight line from ``low`` to ``mode``, and falls to ``high``."""

    mode: float

    def __init__(self, low: float, mode: float, high: float) -> None:
        self.low, self.high = as_interval("Triangular", low, high)
        self.mode = as_number("mode", mode)
        if not is_traced(low, mode, high) and not self.low <= self.mode <= self.high:
            raise JsurrError(f"Triangular(low, mode, high) needs a mode from {low:g} to {high:g}.")

    @property
    def _rising(self) -> float:
        """The probability below the mode."""
        return (self.mode - self.low) / (self.high - self.low)

    def from_normal(self, scores: ArrayLike) -> Array:
        below, above = ndtr(scores), ndtr(-jnp.asarray(scores))
        left = below < self._rising
        reach = jnp.sqrt(jnp.where(left, below * self._rising, above * (1 - self._rising)))
        return jnp.where(left, self.low, self.high) + jnp.where(left, reach, -reach) * (
            self.high - self.low
        )

    def cdf(self, values: ArrayLike) -> Array:
        share = jnp.clip((jnp.asarray(values) - self.low) / (self.high - self.low), 0.0, 1.0)
        left = (share < self._rising) | (self._rising == 1)
        tail = jnp.where(left, share, 1 - share) ** 2
        tail /= jnp.where(left, self._rising, 1 - self._rising)
        return jnp.where(left, tail, 1 - tail)

    def quadrature(self) -> tuple[Array, Array]:
        """One rule for each straight piece."""
        steps, weights = map(jnp.asarray, unit_legendre_rule())
        ends, shares = jnp.array([self.low, self.high]), jnp.array([self._rising, 1 - self._rising])
        nodes = ends[:, None] + jnp.outer(self.mode - ends, steps)
        return nodes.ravel(), jnp.outer(shares, 2 * steps * weights).ravel()


class _Cut(NamedTuple):
    """The parent's probabilities on either side of a value. The smaller one has all its digits."""

    below: Array
    above: Array

    def up_to(self, other: "_Cut") -> Array:
        """The probability from this value to a larger one."""
        return jnp.where(
            self.above < other.below, self.above - other.above, other.below - self.below
        )


class Truncated(_ByLimits):
    """``parent``, cut off at one limit or both: ``Truncated(Normal(30, 8), low=15)``."""

    parent: Distribution

    def __init__(
        self, parent: Distribution, low: float = -math.inf, high: float = math.inf
    ) -> None:
        self.parent = as_instance("parent", parent, Distribution, "js.Normal(0, 1)")
        self.low, self.high = (
            limit if not is_traced(limit) and limit in (-math.inf, math.inf) else as_number(*named)
            for limit, named in ((low, ("low", low)), (high, ("high", high)))
        )
        start, end = self._ends
        least = jnp.maximum(LEAST_DIFFERENCE * jnp.minimum(start.above, end.below), LEAST_MASS)
        enough = start.up_to(end) >= least
        if not is_traced(enough) and not enough:
            raise JsurrError(
                f"Truncated leaves next to no probability from low={low:g} to high={high:g}. "
                "Give low < high, within the parent's range."
            )

    def _cut_at(self, values: ArrayLike) -> _Cut:
        return _Cut(self.parent.cdf(values), self.parent.survival(values))

    @property
    def _ends(self) -> tuple[_Cut, _Cut]:
        # An infinite limit would spoil the gradient with respect to the parent.
        limits = jnp.array([self.low, self.high], float)
        finite = jnp.isfinite(limits)
        cuts = self._cut_at(jnp.where(finite, limits, self.parent.from_normal(0.0)))
        below = jnp.where(finite, cuts.below, limits > 0)
        above = jnp.where(finite, cuts.above, limits < 0)
        return _Cut(below[0], above[0]), _Cut(below[1], above[1])

    def from_normal(self, scores: ArrayLike) -> Array:
        start, end = self._ends
        below = start.below + start.up_to(end) * ndtr(scores)
        above = end.above + start.up_to(end) * ndtr(-jnp.asarray(scores))
        smaller_tail = jnp.maximum(jnp.minimum(below, above), LEAST_TAIL)
        parent_scores = jnp.where(below < above, 1, -1) * ndtri(smaller_tail)
        return jnp.clip(self.parent.from_normal(parent_scores), self.low, self.high)

    def cdf(self, values: ArrayLike) -> Array:
        start, end = self._ends
        return jnp.clip(start.up_to(self._cut_at(values)) / start.up_to(end), 0.0, 1.0)

    def survival(self, values: ArrayLike) -> Array:
        start, end = self._ends
        return jnp.clip(self._cut_at(values).up_to(end) / start.up_to(end), 0.0, 1.0)
