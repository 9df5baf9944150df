"""Whole-number inputs, and spaces that hold only so many different points."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr
from jaxtyping import Array, ArrayLike, Bool, Float

from jsurr.checks.values import as_number, is_traced
from jsurr.inputs.distributions import GAUSS_NODES, Distribution, as_interval
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Categorical, Discrete, Moved

# Floats tell whole numbers apart up to 9e15.
LARGEST_WHOLE = 1e15
# No study runs through more points than these.
INEXHAUSTIBLE = 2**31


class Integer(Discrete):
    """The whole numbers from ``low`` to ``high``, both included and all equally likely.

    Examples:
        >>> Integer(3, 12).quantile(np.array([0.0, 0.25, 1.0])).tolist()
        [3.0, 5.0, 12.0]
    """

    low: float
    high: float

    def __init__(self, low: float, high: float) -> None:
        low, high = (
            as_number(name, end, are_whole, "a whole number of at most 15 digits")
            for name, end in (("low", low), ("high", high))
        )
        self.low, self.high = as_interval("Integer", low, high)

    @property
    def count(self) -> float:
        return self.high - self.low + 1

    @property
    def mean(self) -> float:
        return (self.low + self.high) / 2

    @property
    def std(self) -> float:
        return ((self.count**2 - 1) / 12) ** 0.5

    def from_normal(self, scores: ArrayLike) -> Array:
        return self.quantile(ndtr(scores))

    def quantile(self, probabilities: ArrayLike) -> Array:
        return jnp.minimum(self.low + jnp.floor(self.count * jnp.asarray(probabilities)), self.high)

    def cdf(self, values: ArrayLike) -> Array:
        return jnp.clip((jnp.floor(values) - self.low + 1) / self.count, 0.0, 1.0)

    def quadrature(self) -> tuple[Array, Array]:
        """The values themselves; or for many, Gauss's rule by Golub and Welsch's method."""
        count, steps = jax.lax.stop_gradient(self.count), np.arange(GAUSS_NODES)
        # The recurrence of the discrete Chebyshev polynomials.
        k, size = steps[1:], jnp.maximum(count, GAUSS_NODES)
        norms = k / 2 * jnp.sqrt((size**2 - k**2) / (4 * k**2 - 1))
        offsets, vectors = jnp.linalg.eigh(jnp.diag(norms, 1) + jnp.diag(norms, -1))
        few = count <= GAUSS_NODES
        return (
            jnp.where(few, jnp.minimum(self.low + steps, self.high), self.mean + offsets),
            jnp.where(few, (steps < count) / count, vectors[0] ** 2),
        )


def are_whole(values: Any) -> Any:
    return (values == np.round(values)) & (np.abs(values) < LARGEST_WHOLE)


def whole_inputs(inputs: Inputs) -> Bool[np.ndarray, " d"]:
    return np.array([isinstance(each, Integer) for each in inputs.distributions])


def combinations(inputs: Inputs) -> float:
    """How many different points there are. It is infinite if an input is continuous."""
    if is_traced(inputs):
        return math.inf
    count = math.prod(_first_and_count(each)[1] for each in inputs.distributions)
    return count if count < INEXHAUSTIBLE else math.inf


def without_repeats(points: Any, inputs: Inputs, finished: Any = ()) -> Any:
    """The points, with new ones at the end for those that repeat another or a ``finished`` one.

    There are fewer if the space runs out.
    """
    if is_traced(points) or math.isinf(total := combinations(inputs)):
        return points
    points = np.asarray(points)
    finished = np.reshape(finished, (-1, len(inputs)))
    every = np.vstack(
        [finished, points, _distinct_points(inputs, total, len(finished) + len(points))]
    )
    firsts = np.sort(np.unique(every, axis=0, return_index=True)[1])
    return jax.device_put(every[firsts[firsts >= len(finished)][: len(points)]])


def _distinct_points(inputs: Inputs, total: float, wanted: int) -> Float[np.ndarray, "m d"]:
    """Drawn evenly from a finite space."""
    firsts, counts = np.array([_first_and_count(each) for each in inputs.distributions]).T
    places = np.random.default_rng(0).choice(int(total), min(int(total), wanted), replace=False)
    strides = np.cumprod(counts) / counts
    return firsts + places[:, None] // strides % counts


def _first_and_count(distribution: Distribution) -> tuple[float, float]:
    """Of the values that it takes, which are one apart."""
    if isinstance(distribution, Integer):
        return float(distribution.low), float(distribution.count)
    if isinstance(distribution, Categorical):
        return 0.0, len(distribution.probabilities)
    if isinstance(distribution, Moved) and distribution.scale == 0:
        return float(distribution.shift), 1
    return 0.0, math.inf
