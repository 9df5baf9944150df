"""Products of orthonormal polynomials."""

import abc
import functools
import itertools
from collections.abc import Iterator

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Int

from jsurr.errors import JsurrError
from jsurr.numerics.recurrences import orthonormal_values
from jsurr.numerics.scaling import Scaling, safe_reciprocal, safe_sqrt

# Least squares costs runs x terms^2, and needs more runs than terms.
MAX_TERMS = 3000
# An input with m distinct values has no polynomial of degree m; rounding leaves less than this.
VANISHING_NORM = 1e-7


class Recurrence(eqx.Module):
    """The orthonormal polynomials of each standardised input."""

    scaling: Scaling
    shifts: Float[Array, "degree d"]
    norms: Float[Array, "degree d"]

    @classmethod
    def orthonormal_on(
        cls, nodes: Float[Array, "m d"], weights: Float[Array, "m d"], degree: int
    ) -> "Recurrence":
        """Stieltjes' procedure, on each column's own discrete distribution."""
        scaling = jax.vmap(Scaling.of, 1)(nodes, weights)
        z = jax.vmap(scaling)(nodes)

        def raise_degree(state: tuple[Array, Array], _: None) -> tuple[tuple[Array, Array], Array]:
            current, scaled_previous = state
            shift = jnp.sum(weights * z * current**2, axis=0)
            following = (z - shift[None]) * current - scaled_previous
            norm = safe_sqrt(jnp.sum(weights * following**2, axis=0))
            norm = jnp.where(norm < VANISHING_NORM, 0.0, norm)
            state = (following * safe_reciprocal(norm)[None], norm[None] * current)
            return state, jnp.stack([shift, norm])

        start = (jnp.ones_like(z), jnp.zeros_like(z))
        _, recurrence = jax.lax.scan(raise_degree, start, length=degree)
        return cls(scaling, recurrence[:, 0], recurrence[:, 1])

    @classmethod
    def for_runs(
        cls, x: Float[Array, "n d"], weights: Float[Array, " n"], degree: int
    ) -> "Recurrence":
        return cls.orthonormal_on(x, jnp.broadcast_to(weights[:, None], x.shape), degree)

    def table(self, point: Float[Array, " d"]) -> Float[Array, " entries"]:
        """``P_k`` of input ``j`` is at ``k d + j``."""
        return orthonormal_values(self.scaling(point), self.shifts, self.norms).ravel()


def powers_of(
    entries: Int[Array, "... slots terms"], dimension: int
) -> Float[Array, "... terms d"]:
    degrees, columns = jnp.divmod(entries, dimension)
    return jnp.sum(degrees[..., None] * jax.nn.one_hot(columns, dimension), axis=-3)


class Basis(eqx.Module):
    """Terms that are products of entries of the recurrence's table. The first is the constant."""

    recurrence: Recurrence

    @property
    def dimension(self) -> int:
        return self.recurrence.shifts.shape[-1]

    @abc.abstractmethod
    def entries(self) -> Array | np.ndarray:
        """Each term's factors, padded with 0, as columns. Past the table, an entry is 0."""

    @property
    def powers(self) -> Float[Array, "terms d"]:
        """Each term's degree in each input."""
        entries, size = jnp.asarray(self.entries()), self.recurrence.shifts.shape[-2] + 1
        return powers_of(jnp.where(entries < size * self.dimension, entries, 0), self.dimension)

    def __call__(self, point: Float[Array, " d"]) -> Float[Array, " terms"]:
        table = jnp.append(self.recurrence.table(point), 0.0)
        return functools.reduce(jnp.multiply, (table[slot] for slot in self.entries()))


class GradedBasis(Basis):
    """All the terms whose powers have a ``hyperbolic``-norm within the degree."""

    hyperbolic: float = eqx.field(static=True, default=1.0)

    def entries(self) -> np.ndarray:
        return graded_entries(self.dimension, self.recurrence.shifts.shape[-2], self.hyperbolic)


class SparseBasis(Basis):
    """Chosen terms, and then terms that are 0."""

    chosen: Float[Array, "slots terms"]  # floats, since an integer leaf would break jax.grad

    def entries(self) -> Array:
        return self.chosen.astype(int)


@functools.cache
def graded_entries(dimension: int, degree: int, hyperbolic: float) -> np.ndarray:
    """The order is graded and lexicographic, so that dropping dependent terms keeps low ones."""

    def terms(total: int, first: int, room: float) -> Iterator[tuple[int, ...]]:
        if total == 0:
            yield ()
        elif total**hyperbolic <= room:
            for column, power in itertools.product(range(first, dimension), range(total, 0, -1)):
                left = room - power**hyperbolic
                for rest in terms(total - power, column + 1, left):
                    yield (power * dimension + column, *rest)

    room = degree**hyperbolic * (1 + 1e-12)
    graded = itertools.chain.from_iterable(terms(total, 0, room) for total in range(degree + 1))
    found = list(itertools.islice(graded, MAX_TERMS + 1))
    if len(found) > MAX_TERMS:
        raise JsurrError(
            f"Degree {degree} in {dimension} inputs has too many terms: the limit is "
            f"{MAX_TERMS:,}. Lower the degree, or use js.SparsePCE() or js.Kriging()."
        )
    entries = np.zeros((max(1, *map(len, found)), len(found)), np.int32)
    for index, term in enumerate(found):
        entries[: len(term), index] = term
    return entries
