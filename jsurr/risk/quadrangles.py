"""Risk quadrangles (Rockafellar and Uryasev 2013): a risk, with the error that fits for it."""

import abc
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Scalar

from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_non_negative, as_positive
from jsurr.errors import JsurrError
from jsurr.numerics.roots import increasing_root
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.risk.measure import RiskMeasure
from jsurr.runtime.snapshots import Current


class QuadrangleMeasure(RiskMeasure):
    """Calling it gives the risk. The other corners take the same arguments."""

    @abc.abstractmethod
    def evaluate_error(self, values: Array, weights: Array) -> Scalar: ...

    def evaluate_statistic(self, values: Array, weights: Array) -> Scalar:
        return weights @ values

    def error(self, values: Any, weights: Any = None) -> Array:
        """How far the values are from all being 0."""
        return self.on_sample(type(self).evaluate_error, values, weights)

    def statistic(self, values: Any, weights: Any = None) -> Array:
        """The constant that leaves the least error."""
        return self.sign * self.on_sample(type(self).evaluate_statistic, values, weights)

    def deviation(self, values: Any, weights: Any = None) -> Array:
        """That least error, which is how far the risk lies beyond the mean."""
        return self.on_sample(_deviation, values, weights)

    def regret(self, values: Any, weights: Any = None) -> Array:
        """The error plus the mean."""
        return self.on_sample(_regret, values, weights)


def _deviation(measure: QuadrangleMeasure, values: Array, weights: Array) -> Scalar:
    return measure.evaluate(values - weights @ values, weights)


def _regret(measure: QuadrangleMeasure, values: Array, weights: Array) -> Scalar:
    return measure.evaluate_error(values, weights) + weights @ values


class Mean(RiskMeasure):
    """The weighted mean."""

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        return weights @ values


class _MeanPlus(QuadrangleMeasure):
    factor: float

    def __init__(self, factor: float, *, tail: str = "upper") -> None:
        self.factor, self.tail = as_non_negative("factor", factor), tail

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        mean = weights @ values
        return mean + self.evaluate_error(values - mean, weights)

    @property
    def label(self) -> str:
        return self._labelled(self.factor)


class MeanStd(_MeanPlus):
    """The mean plus ``factor`` standard deviations, which divide by n and not by n - 1.

    Examples:
        >>> float(MeanStd(2.0)([1.0, 3.0]))
        4.0
    """

    def evaluate_error(self, values: Array, weights: Array) -> Scalar:
        return self.factor * safe_sqrt(weights @ values**2)


class MeanVariance(_MeanPlus):
    """The mean plus ``factor`` times the variance. ``factor`` is in the inverse of y's units."""

    def evaluate_error(self, values: Array, weights: Array) -> Scalar:
        return self.factor * (weights @ values**2)


class Entropic(QuadrangleMeasure):
    """``scale log E exp(Y / scale)``: the maximum for a small scale, the mean for a large one."""

    scale: float

    def __init__(self, scale: float, *, tail: str = "upper") -> None:
        self.scale, self.tail = as_positive("scale", scale), tail

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        top = jax.lax.stop_gradient(jnp.max(jnp.where(weights > 0, values, -jnp.inf)))
        exponents = jnp.where(weights > 0, values - top, 0.0) / self.scale
        # Each form loses the digits where the other keeps them.
        near_1, total = weights @ jnp.expm1(exponents), weights @ jnp.exp(exponents)
        logs = jnp.where(total > 0.5, jnp.log1p(jnp.maximum(near_1, -0.9)), jnp.log(total))
        return top + self.scale * logs

    def evaluate_error(self, values: Array, weights: Array) -> Scalar:
        return weights @ (self.scale * jnp.expm1(values / self.scale) - values)

    def evaluate_statistic(self, values: Array, weights: Array) -> Scalar:
        return self.evaluate(values, weights)

    def loss(self, errors: Array, weights: Array, width: Scalar) -> Scalar:
        """The deviation has the error's minimiser, apart from the constant, and cannot overflow."""
        return _deviation(self, errors, weights)

    @property
    def label(self) -> str:
        return self._labelled(self.scale)


class Quadrangle(QuadrangleMeasure):
    """The quadrangle of your own regret ``v``, or of the utility ``u(z) = -v(-z)``.

    Its risk is the optimised uncertainty equivalent, the least of ``d + E v(Y - d)`` over ``d``.
    ``v`` is a convex JAX function of one number, with ``v(0) = 0`` and ``v(z) >= z``.

    Examples:
        >>> doubled_losses = Quadrangle(regret=lambda z: 2 * jnp.maximum(z, 0))
        >>> round(float(doubled_losses([1.0, 2.0, 3.0, 4.0])), 9)
        3.5
    """

    current: Current
    is_utility: bool = eqx.field(static=True)

    def __init__(
        self,
        regret: Callable[[Array], Array] | None = None,
        *,
        utility: Callable[[Array], Array] | None = None,
        tail: str = "upper",
    ) -> None:
        require_x64()
        function = regret or utility
        if not callable(function) or (regret and utility):
            raise JsurrError("Quadrangle takes one function: regret= or utility=.")
        self.current, self.is_utility, self.tail = Current(function, 0.0), regret is None, tail
        sizes = np.geomspace(1e-6, 1e6, 25)
        probes = np.concatenate([-sizes[::-1], [0.0], sizes])
        with jax.ensure_compile_time_eval():
            excess = np.asarray(jax.vmap(self._regret)(jnp.asarray(probes))) - probes
        if abs(excess[len(sizes)]) > 1e-9 or np.any(excess < -1e-6 * (np.abs(probes) + 1e-2)):
            raise JsurrError(
                "A regret needs v(0) = 0 and v(z) >= z, and a utility u(0) = 0 and u(z) <= z. "
                "Shift and scale it so that it passes through 0 with a slope of 1."
            )

    @property
    def function(self) -> Callable[[Array], Array]:
        return self.current.function

    def _regret(self, value: Scalar) -> Scalar:
        return -self.function(-value) if self.is_utility else self.function(value)

    def evaluate_error(self, values: Array, weights: Array) -> Scalar:
        return weights @ (jax.vmap(self._regret)(jnp.where(weights > 0, values, 0.0)) - values)

    def evaluate(self, values: Array, weights: Array) -> Scalar:
        statistic = self.evaluate_statistic(values, weights)
        return weights @ values + self.evaluate_error(values - statistic, weights)

    def evaluate_statistic(self, values: Array, weights: Array) -> Scalar:
        def slope(constant: Scalar, sample: tuple[Array, Array]) -> Scalar:
            error_left = jax.value_and_grad(lambda d: self.evaluate_error(sample[0] - d, sample[1]))
            error, found = error_left(constant)
            # A regret that overflows, or ends at a pole, does so at large errors.
            return jnp.where(jnp.isfinite(error + found), found, -1.0)

        fixed = jax.lax.stop_gradient((values, weights))
        root = increasing_root(slope, fixed, jnp.min(fixed[0]), jnp.max(fixed[0]))
        root = jax.lax.stop_gradient(root)
        # At a smooth minimum the implicit function theorem applies. A kink follows its value.
        curvature = jax.grad(slope)(root, fixed)
        nearest = values[jnp.argmin(jnp.where(weights > 0, jnp.abs(values - root), jnp.inf))]
        on_kink = (curvature <= 0) | (jnp.abs(slope(root, fixed)) > 1e-9)
        drift = jnp.where(
            on_kink, nearest, -slope(root, (values, weights)) * safe_reciprocal(curvature)
        )
        return root + (drift - jax.lax.stop_gradient(drift))

    def loss(self, errors: Array, weights: Array, width: Scalar) -> Scalar:
        """The error, with any kink at 0 turned into a softplus."""
        errors = jnp.where(weights > 0, errors, 0.0)
        below, above = (jax.grad(self._regret)(side * 1e-9 * width) for side in (-1, 1))
        kink = jax.lax.stop_gradient(above - below)
        rounding = kink * width * jax.nn.softplus(-jnp.abs(errors) / width)
        return self.evaluate_error(errors, weights) + weights @ rounding
