"""Kernels for ``Kriging``, ``WarpedKriging`` and ``RBF``. Distances are in length scales.

>>> import jsurr as js
>>> class Cauchy(js.kernels.Kernel):
...     def correlation(self, offset):
...         return 1 / (1 + offset @ offset)
>>> js.Kriging(js.kernels.Matern52() + Cauchy()).label
'Kriging (matern52 + Cauchy)'
"""

import abc
import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, TypeVar

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import as_choice, as_instance
from jsurr.errors import JsurrError
from jsurr.runtime.decay import decay

# Below this a Taylor term stands in: it is exact to rounding, and has the right Hessian at 0.
NEAR_ZERO = 1e-12


class Kernel(eqx.Module):
    """A subclass gives ``correlation``. The model tunes a length scale for each input."""

    short_name: ClassVar[str] = ""
    # The degree of trend that makes it positive definite. None if it is so by itself.
    least_trend: ClassVar[int | None] = None

    @abc.abstractmethod
    def correlation(self, offset: Float[Array, " d"]) -> Scalar:
        """Between two points that differ by ``offset``. It is divided by its value at 0."""

    def __add__(self, other: "Kernel") -> "Sum":
        return Sum(self, as_instance("A kernel's term", other, Kernel, "js.kernels.Matern32()"))

    @property
    def label(self) -> str:
        return self.short_name or type(self).__name__


class Sum(Kernel):
    """``a + b``. Each term gets its own length scales, and their shares are tuned too."""

    first: Kernel
    second: Kernel

    def __check_init__(self) -> None:
        for term in (self.first, self.second):
            if isinstance(as_kernel(term, CORRELATIONS, Kernel), Cubic):
                raise JsurrError("The cubic kernel cannot be a term of a sum. Use Spline().")

    def correlation(self, offset: Float[Array, " d"]) -> Scalar:
        return self.first.correlation(offset) + self.second.correlation(offset)

    @property
    def label(self) -> str:
        return f"{self.first.label} + {self.second.label}"


class RadialKernel(Kernel):
    """A function of the Euclidean distance r. Unless it has a ``least_trend``, it is 1 at 0."""

    has_width: ClassVar[bool] = True

    @abc.abstractmethod
    def of_squared(self, squared: Array) -> Array:
        """In ``r^2``, so that it is smooth where it can be. It acts on each entry."""

    def correlation(self, offset: Float[Array, " d"]) -> Scalar:
        return self.of_squared(offset @ offset)


def _of_distance(
    function: Callable[[Array], Array], squared: Array, value: float, slope: float
) -> Array:
    """``function(r)``, whose expansion at 0 is ``value + slope r^2``."""
    near = squared < NEAR_ZERO
    far = function(jnp.sqrt(jnp.where(near, 1.0, squared)))
    return jnp.where(near, value + slope * squared, far)


class Gaussian(RadialKernel):
    """``exp(-r^2 / 2)``, for smooth simulations."""

    short_name = "gaussian"

    def of_squared(self, squared: Array) -> Array:
        return decay(squared / 2)


class Matern52(RadialKernel):
    """``(1 + s + s^2 / 3) exp(-s)`` with ``s = sqrt(5) r``: two derivatives."""

    short_name = "matern52"

    def of_squared(self, squared: Array) -> Array:
        return _of_distance(lambda s: (1 + s + s**2 / 3) * decay(s), 5 * squared, 1.0, -1 / 6)


class Matern32(RadialKernel):
    """``(1 + s) exp(-s)`` with ``s = sqrt(3) r``: one derivative."""

    short_name = "matern32"

    def of_squared(self, squared: Array) -> Array:
        return _of_distance(lambda s: (1 + s) * decay(s), 3 * squared, 1.0, -1 / 2)


class InverseMultiquadric(RadialKernel):
    """``1 / sqrt(1 + r^2)``."""

    short_name = "inverse_multiquadric"

    def of_squared(self, squared: Array) -> Array:
        return 1 / jnp.sqrt(1 + squared)


class Multiquadric(RadialKernel):
    """``-sqrt(1 + r^2)``, for ``RBF``."""

    short_name, least_trend = "multiquadric", 0

    def of_squared(self, squared: Array) -> Array:
        return -jnp.sqrt(1 + squared)


class RadialCubic(RadialKernel):
    """``r^3``, for ``RBF``."""

    short_name, least_trend, has_width = "cubic", 1, False

    def of_squared(self, squared: Array) -> Array:
        return _of_distance(lambda r: r**3, squared, 0.0, 0.0)


class ThinPlate(RadialKernel):
    """``r^2 log r``, for ``RBF``."""

    short_name, least_trend, has_width = "thin_plate", 1, False

    def of_squared(self, squared: Array) -> Array:
        return squared * jnp.log(jnp.where(squared > 0, squared, 1.0)) / 2


class ProductKernel(Kernel):
    """DACE's form: the product over the inputs of a function of each one's distance u."""

    # It is positive definite only while no two runs are further apart than this in any input.
    longest_distance: ClassVar[float] = math.inf

    @abc.abstractmethod
    def factor(self, u: Array) -> Array:
        """It is 1 at 0, and acts on each entry."""

    def correlation(self, offset: Float[Array, " d"]) -> Scalar:
        return jnp.prod(self.factor(jnp.abs(offset)))


def _short_of_1(u: Array) -> Array:
    return jnp.maximum(1 - u, 0.0)


class Exponential(ProductKernel):
    """``exp(-u)``: continuous, with no derivative."""

    short_name = "exponential"

    def factor(self, u: Array) -> Array:
        return decay(u)


class Linear(ProductKernel):
    """``1 - u``, up to ``u = 1``."""

    short_name = "linear"

    def factor(self, u: Array) -> Array:
        return _short_of_1(u)


class Spherical(ProductKernel):
    """``1 - 1.5 u + 0.5 u^3``, up to ``u = 1``."""

    short_name = "spherical"

    def factor(self, u: Array) -> Array:
        return _short_of_1(u) ** 2 * (1 + u / 2)


class Cubic(ProductKernel):
    """``1 - 3 u^2 + 2 u^3``, up to ``u = 1``."""

    short_name, longest_distance = "cubic", 1.0

    def factor(self, u: Array) -> Array:
        return _short_of_1(u) ** 2 * (1 + 2 * u)


class Spline(ProductKernel):
    """``1 - 15 u^2 + 30 u^3`` up to ``u = 0.2``, and then ``1.25 (1 - u)^3`` up to 1."""

    short_name = "spline"

    def factor(self, u: Array) -> Array:
        return jnp.where(u < 0.2, 1 - 15 * u**2 + 30 * u**3, 1.25 * _short_of_1(u) ** 3)


def _by_name(*kernels: Any) -> dict[str, Any]:
    return {kernel.short_name: kernel() for kernel in kernels}


RADIAL_CORRELATIONS = _by_name(Gaussian, Matern52, Matern32)
RADIAL = RADIAL_CORRELATIONS | _by_name(InverseMultiquadric, Multiquadric, RadialCubic, ThinPlate)
PRODUCTS = _by_name(Exponential, Linear, Spherical, Cubic, Spline)
CORRELATIONS = RADIAL_CORRELATIONS | PRODUCTS

Kind = TypeVar("Kind", bound=Kernel)


def as_kernel(
    kernel: Any, named: Mapping[str, Any], kind: type[Kind], may_need_trend: bool = False
) -> Kind:
    """An object of this ``kind``, or the one that ``named`` has under a short name."""
    if not isinstance(kernel, Kernel):
        return named[as_choice("kernel, unless it is a js.kernels.Kernel,", kernel, named)]
    if not isinstance(kernel, kind):
        raise JsurrError(f"Here the kernel must be a {kind.__name__}, and {kernel.label} is not.")
    if kernel.least_trend is not None and not may_need_trend:
        raise JsurrError(f"The {kernel.label} kernel is no correlation. Use it in js.RBF.")
    return kernel
