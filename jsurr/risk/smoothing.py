"""Smooth stand-ins for steps and kinks."""

import abc
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.checks.values import as_positive
from jsurr.numerics.scaling import Scaling
from jsurr.risk.measure import Measure


class Smoothing(NamedTuple):
    """Of width 1: a step from 0 to 1 at 0, and its integral, which smooths ``max(t, 0)``."""

    step: Callable[[Array], Array]
    ramp: Callable[[Array], Array]


def _polynomial(*coefficients: float) -> Smoothing:
    """From the step's coefficients of ``z, z^2, ...``, as z runs from 0 to 1."""
    step = [*coefficients[::-1], 0.0]
    ramp = [*(c / (len(step) - k) for k, c in enumerate(step)), 0.0]

    def inside(terms: list[float], t: Array) -> Array:
        return jnp.polyval(jnp.array(terms), jnp.clip(t + 0.5, 0.0, 1.0))

    return Smoothing(lambda t: inside(step, t), lambda t: inside(ramp, t) + jnp.maximum(t - 0.5, 0))


# This makes the softplus's step as steep in the middle as the quintic.
_STEEPNESS = 7.5

SMOOTHINGS = {
    "quintic": _polynomial(0, 0, 10, -15, 6),
    "quartic": _polynomial(0, 6, -8, 3),
    "softplus": Smoothing(
        lambda t: jax.nn.sigmoid(_STEEPNESS * t),
        lambda t: jax.nn.softplus(_STEEPNESS * t) / _STEEPNESS,
    ),
}


class Smoothable(Measure):
    """A measure whose own gradient is zero, or rests on one value."""

    @abc.abstractmethod
    def evaluate_smoothed(self, values: Array, weights: Array, width: Scalar) -> Scalar:
        """The measure, in the user's sign, with normal noise of this std added to each value."""

    def smoothed(self, width: float | None = None) -> "Smoothed":
        """The form to differentiate. The default width is ``std n^(-1/3)`` of the sample."""
        return Smoothed(self, None if width is None else as_positive("width", width))


class Smoothed(eqx.Module):
    measure: Smoothable
    width: float | None

    def __call__(self, values: Any, weights: Any = None) -> Array:
        return self.measure.on_sample(_evaluate_smoothed, values, weights, self.width)


def _evaluate_smoothed(measure: Smoothable, values: Array, weights: Array, width: Any) -> Scalar:
    if width is None:
        scaling = Scaling.of(values, weights)
        # A constant has no spread to smooth by.
        spread = jnp.where(scaling.inverse_spread > 0, scaling.unit, 1e-100)
        width = spread * (weights @ weights) ** (1 / 3)
    return measure.evaluate_smoothed(values, weights, width)
