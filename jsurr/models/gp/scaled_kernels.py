"""Kernels with their length scales, between many points. Their leaves are what Kriging tunes."""

import abc
import math
from collections.abc import Callable
from functools import partial
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Scalar

from jsurr.kernels import Kernel, ProductKernel, RadialKernel, Sum
from jsurr.models.gp.warps import warp
from jsurr.numerics.distances import MAX_UNROLLED_INPUTS, squared_distances
from jsurr.runtime.batching import batched_map

# In log theta: a third of the length.
SHORTER_TERM = 2.2
# In length scales. Fused arithmetic can leave a point this far from itself.
SAME_POINT = 1e-12
# Given M and a, for each parameter p: the sum of M * dK/dp, and the vector dK/dp a.
Sensitivities = Callable[[Array, Array], tuple[Float[Array, " p"], Float[Array, "n p"]]]


class ScaledKernel(eqx.Module):
    log_theta: Float[Array, " d"]  # each standardised input's inverse squared length scale

    @property
    def scales(self) -> Float[Array, " d"]:
        return jnp.exp(self.log_theta / 2)

    def embed(self, point: Array) -> Float[Array, " f"]:
        """The part of the work that needs only one of the two points."""
        return point * self.scales

    @abc.abstractmethod
    def compare(self, point: Float[Array, " f"], centres: Float[Array, "f n"]) -> Array:
        """The kernel between embedded points."""

    def centres(self, points: Float[Array, "n d"]) -> Float[Array, "f n"]:
        return jax.vmap(self.embed, out_axes=1)(points)

    def matrix(self, points: Float[Array, "n d"]) -> Float[Array, "n n"]:
        centres = self.centres(points)
        return batched_map(lambda row: self.compare(row, centres), centres.T, centres.size)

    def linearise(self, points: Float[Array, "n d"]) -> tuple[Array, Sensitivities]:
        """The matrix and its sensitivities. A reverse pass a row costs O(n d), whatever p is."""

        def sensitivities(mismatch: Array, amplitudes: Array) -> tuple[Array, Array]:
            def of_row(row: Array) -> Array:
                def similarities(kernel: Self) -> Array:
                    return kernel.compare(kernel.embed(points[row]), kernel.centres(points))

                _, pull_back = jax.vjp(similarities, self)
                both = jnp.stack([mismatch[row], amplitudes])
                return jax.vmap(lambda vector: ravel_pytree(pull_back(vector))[0])(both)

            rows = batched_map(of_row, jnp.arange(len(points)), 4 * points.size)
            return jnp.sum(rows[:, 0], axis=0), rows[:, 1]

        return self.matrix(points), sensitivities


class Radial(ScaledKernel):
    """A function of the Euclidean distance, in length scales."""

    shape: RadialKernel = eqx.field(static=True)

    def compare(self, point: Array, centres: Array) -> Array:
        return self.shape.of_squared(squared_distances(point, centres))

    def distances(self, points: Float[Array, "n d"]) -> Float[Array, "n n"]:
        centres = self.centres(points)
        return jax.vmap(squared_distances, (1, None))(centres, centres)

    def matrix(self, points: Array) -> Array:
        return self.shape.of_squared(self.distances(points))

    def moves(self, points: Float[Array, "n d"]) -> list[list[tuple[Array, Array]]]:
        """For each kind of parameter, pairs of embedded coordinates and their derivatives in it."""
        embedded = points * self.scales[None]
        return [[(embedded, embedded / 2)]]

    def linearise(self, points: Array) -> tuple[Array, Sensitivities]:
        distances, moves = self.distances(points), self.moves(points)
        matrix, slopes = jax.jvp(self.shape.of_squared, (distances,), (jnp.ones_like(distances),))

        def weighted_changes(matrix: Array, vector: Array) -> Float[Array, "n p"]:
            kinds = (sum(_paired_sums(matrix, vector, *pair) for pair in kind) for kind in moves)
            return 2 * jnp.hstack(list(kinds))

        def sensitivities(mismatch: Array, amplitudes: Array) -> tuple[Array, Array]:
            by_row = weighted_changes(mismatch * slopes, jnp.ones_like(amplitudes))
            return jnp.sum(by_row, axis=0), weighted_changes(slopes, amplitudes)

        return matrix, sensitivities


def _paired_sums(matrix: Array, vector: Array, a: Array, b: Array) -> Float[Array, "n d"]:
    """``sum_m matrix_im vector_m (a_ij - a_mj) (b_ij - b_mj)``, by one matrix product."""
    a, b = jnp.broadcast_arrays(a, b)
    sums = matrix @ (vector[:, None] * jnp.hstack([jnp.ones((len(a), 1)), a, b, a * b]))
    total, (of_a, of_b, of_both) = sums[:, :1], jnp.split(sums[:, 1:], 3, axis=1)
    return a * b * total - a * of_b - b * of_a + of_both


class Ridged(Radial):
    """A radial kernel on warped inputs and on a tuned linear combination of them.

    A load over a capacity, or any threshold, often lies across the inputs' axes.
    """

    direction: Float[Array, " d"] = eqx.field(kw_only=True)
    strengths: Float[Array, " d"] = eqx.field(kw_only=True)

    def embed(self, point: Array) -> Array:
        warped = warp(point, self.strengths)
        return jnp.append(warped * self.scales, warped @ self.direction)

    def moves(self, points: Float[Array, "n d"]) -> list[list[tuple[Array, Array]]]:
        strengths, scales = self.strengths[None], self.scales[None]
        warped, slopes = jax.jvp(partial(warp, points), (strengths,), (jnp.ones_like(strengths),))
        embedded, along = warped * scales, (warped @ self.direction)[:, None]
        return [
            [(embedded, embedded / 2)],
            [(along, warped)],
            [(embedded, slopes * scales), (along, slopes * self.direction[None])],
        ]


class Separable(ScaledKernel):
    """A product of one factor for each input, which depends on that input's parameters alone."""

    @abc.abstractmethod
    def factors(self, offsets: Float[Array, "d n"]) -> Float[Array, "d n"]: ...

    def compare(self, point: Array, centres: Array) -> Array:
        if len(point) > MAX_UNROLLED_INPUTS:
            return jnp.prod(self.factors(point[:, None] - centres), axis=0)
        return math.prod(self.factors(point[:, None] - centres), start=jnp.ones(()))

    def matrix(self, points: Array) -> Array:
        if points.shape[1] > MAX_UNROLLED_INPUTS:
            return super().matrix(points)
        centres = self.centres(points)
        return jax.vmap(self.compare, (1, None))(centres, centres)

    def linearise(self, points: Array) -> tuple[Array, Sensitivities]:
        """One forward pass serves all the inputs' parameters of one kind."""
        matrix = self.matrix(points)
        leaves, structure = jax.tree.flatten(self)

        def sensitivities(mismatch: Array, amplitudes: Array) -> tuple[Array, Array]:
            def of_row(row: Array) -> Array:
                def factors(*leaves: Array) -> Array:
                    kernel = jax.tree.unflatten(structure, leaves)
                    centres = kernel.centres(points)
                    return kernel.factors(centres[:, row, None] - centres)

                values, push = jax.linearize(factors, *leaves)
                # A factor that is 0 has no slope.
                others = matrix[row][None] / jnp.where(values < 1e-100, 1.0, values)
                kinds = np.eye(len(leaves))[:, :, None] * np.ones(points.shape[1])
                slopes = [others * push(*kind) for kind in kinds]
                return jnp.stack(
                    [
                        jnp.concatenate([jnp.sum(each * vector[None], axis=1) for each in slopes])
                        for vector in (mismatch[row], amplitudes)
                    ]
                )

            rows = batched_map(of_row, jnp.arange(len(points)), 4 * points.size)
            return jnp.sum(rows[:, 0], axis=0), rows[:, 1]

        return matrix, sensitivities


class Product(Separable):
    """DACE's form: the product over the inputs of a function of each one's distance."""

    shape: ProductKernel = eqx.field(static=True)

    def factors(self, offsets: Array) -> Array:
        return self.shape.factor(jnp.abs(offsets))


class Interacting(Separable):
    """``prod_j (1 - share_j + share_j k(x_j))`` on warped inputs.

    Small shares make the process a sum of one function for each input; shares of 1 let all the
    inputs interact. An input's strength is thereby tuned apart from its length scale.
    """

    logit_shares: Float[Array, " d"]
    strengths: Float[Array, " d"]
    shape: RadialKernel = eqx.field(static=True)

    def embed(self, point: Array) -> Array:
        return warp(point, self.strengths) * self.scales

    def factors(self, offsets: Array) -> Array:
        along = self.shape.of_squared(offsets**2)
        return 1 - jax.nn.sigmoid(self.logit_shares)[:, None] * (1 - along)


class Pairwise(ScaledKernel):
    """A kernel that is known only by its value for one pair of points."""

    shape: Kernel = eqx.field(static=True)

    def compare(self, point: Array, centres: Array) -> Array:
        offsets = point[:, None] - centres
        # A formula in the distance has no derivative at 0, and needs none there.
        equal = jnp.all(jnp.abs(offsets) < SAME_POINT, axis=0)
        values = jax.vmap(self.shape.correlation, 1)(jnp.where(equal[None], 1.0, offsets))
        return jnp.where(equal, 1.0, values / self.shape.correlation(jnp.zeros(len(point))))


class Summed(ScaledKernel):
    """``share * first + (1 - share) * second``. The length scales are those of the first."""

    second: ScaledKernel
    logit_share: Scalar
    first: Kernel = eqx.field(static=True)

    def embed(self, point: Array) -> Array:
        return jnp.append(point * self.scales, self.second.embed(point))

    def compare(self, point: Array, centres: Array) -> Array:
        d, share = len(self.log_theta), jax.nn.sigmoid(self.logit_share)
        first = scaled(self.first, self.log_theta).compare(point[:d], centres[:d])
        return share * first + (1 - share) * self.second.compare(point[d:], centres[d:])


def scaled(kernel: Kernel, log_theta: Float[Array, " d"]) -> ScaledKernel:
    match kernel:
        case Sum(first=Sum() as inner):
            return scaled(inner.first + (inner.second + kernel.second), log_theta)
        case Sum():
            # Later terms start shorter, or two of one kind would never part.
            second = scaled(kernel.second, log_theta + SHORTER_TERM)
            return Summed(log_theta, second, jnp.zeros(()), kernel.first)
        case RadialKernel():
            return Radial(log_theta, kernel)
        case ProductKernel():
            return Product(log_theta, kernel)
    return Pairwise(log_theta, kernel)


class WithSlopes(ScaledKernel):
    """A radial kernel between values and derivatives.

    A point is followed by the direction of its derivative, or by zeros or nothing for a value.
    """

    shape: RadialKernel = eqx.field(static=True)

    def embed(self, point: Array) -> Array:
        return jnp.pad(point, (0, 2 * len(self.scales) - len(point))) * jnp.tile(self.scales, 2)

    def compare(self, point: Array, centres: Array) -> Array:
        (place, direction), (places, directions) = jnp.split(point, 2), jnp.split(centres, 2)
        offsets = place[:, None] - places
        value, slope, curvature = _with_derivatives(self.shape, jnp.sum(offsets**2, axis=0))
        # How fast the squared distance grows along each one's direction.
        own = 2 * jnp.sum(offsets * direction[:, None], axis=0)
        theirs = -2 * jnp.sum(offsets * directions, axis=0)
        own_value, their_value = jnp.all(direction == 0), jnp.all(directions == 0, axis=0)
        firsts = own * their_value + theirs * own_value - 2 * direction @ directions
        return value * (own_value & their_value) + slope * firsts + curvature * own * theirs


def _with_derivatives(shape: RadialKernel, squared: Array) -> tuple[Array, Array, Array]:
    def with_slope(squared: Array) -> tuple[Array, Array]:
        return jax.jvp(shape.of_squared, (squared,), (jnp.ones_like(squared),))

    (value, slope), (_, curvature) = jax.jvp(with_slope, (squared,), (jnp.ones_like(squared),))
    return value, slope, curvature
