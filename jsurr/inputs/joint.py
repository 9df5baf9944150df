"""The named inputs of a simulation."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtr, ndtri
from jaxtyping import Array, Float, PRNGKeyArray

from jsurr.checks.names import in_order
from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_count, as_floats, as_instance
from jsurr.errors import JsurrError
from jsurr.inputs.copula import copula_factor
from jsurr.inputs.distributions import Distribution, Gumbel, LogNormal, Normal, Uniform
from jsurr.inputs.variations import Design
from jsurr.numerics.inverses import inverse_upper
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import in_blocks

# The others search or branch, and in a batch each would do the work of all.
_CLOSED_FORMS = (Uniform, Normal, LogNormal, Gumbel)


def _takes_points(method: Callable[[Any, Any], Array]) -> Callable[..., Array]:
    """Named columns are put in order, and a new number of points compiles nothing."""

    @functools.wraps(method)
    def checked(inputs: "Inputs", *by_place: Any, **by_name: Any) -> Array:
        [points] = *by_place, *by_name.values()
        points = as_floats("points", in_order(points, inputs.names))
        if points.shape[-1:] != (len(inputs),):
            raise JsurrError(
                f"points has shape {points.shape}, but there are {len(inputs)} inputs."
            )
        return in_blocks(lambda rows: method(inputs, rows), points, len(inputs))

    return checked


class Inputs(eqx.Module):
    """Named distributions. Their order is the order of the columns of ``x``.

    ``correlation`` joins them by a Gaussian copula: it gives, for pairs of names, the correlation
    of the two inputs' normal scores. Other pairs are independent.

    Examples:
        >>> import jsurr as js
        >>> inputs = js.Inputs({"load": js.Gumbel(mean=5e4, std=7.5e3), "area": js.Uniform(1, 3)})
        >>> inputs.sample(80, key=jax.random.key(0)).shape
        (80, 2)
    """

    names: tuple[str, ...] = eqx.field(static=True)
    distributions: tuple[Distribution, ...]
    copula: Float[Array, "d d"] | None  # the Cholesky factor of the scores' correlation matrix

    def __init__(
        self,
        distributions: Mapping[str, Distribution],
        correlation: Mapping[tuple[str, str], float] | None = None,
    ) -> None:
        if not isinstance(distributions, Mapping) or not distributions:
            raise JsurrError('Inputs takes names and distributions: {"area": js.Uniform(1, 3)}.')
        self.names = tuple(map(str, distributions))
        self.distributions = tuple(
            as_instance(f'Input "{name}"', value, Distribution, "js.Normal(0, 1)")
            for name, value in distributions.items()
        )
        self.copula = None if correlation is None else copula_factor(self.names, correlation)
        for name, each in zip(self.names, self.distributions, strict=True):
            if isinstance(each, Design) and any(name in pair for pair in correlation or ()):
                raise JsurrError(f'"{name}" is chosen, not random. Remove its correlation.')

    @classmethod
    def restored(
        cls, names: tuple[str, ...], distributions: tuple[Distribution, ...], copula: Any
    ) -> "Inputs":
        """From its own fields."""
        return cls(dict(zip(names, distributions, strict=True)), _pairs(names, copula))

    @property
    def correlations(self) -> dict[tuple[str, str], float]:
        """Those that are not 0."""
        return _pairs(self.names, self.copula)

    def __len__(self) -> int:
        return len(self.names)

    @property
    def independent(self) -> bool:
        return self.copula is None

    @_takes_points
    def from_unit(self, points: Any) -> Float[Array, "... d"]:
        """Map uniform points of the unit cube to points that follow the inputs' distribution."""
        if self.independent:
            return self.quantiles(points)
        return self.from_normal(ndtri(points))

    @_takes_points
    def to_unit(self, points: Any) -> Float[Array, "... d"]:
        """The inverse of ``from_unit``."""
        levels = self.levels(points)
        if self.copula is None:
            return levels
        scores = ndtri(jnp.clip(levels, EPSILON, 1 - EPSILON))
        return ndtr(scores @ inverse_upper(self.copula.T))

    @_takes_points
    def from_normal(self, scores: Any) -> Float[Array, "... d"]:
        """Map independent standard normal scores to points that follow the distribution."""
        return self.from_own_scores(scores if self.copula is None else scores @ self.copula.T)

    @_takes_points
    def from_own_scores(self, scores: Any) -> Float[Array, "... d"]:
        """From each input's own normal score, whatever the correlation."""
        return _by_column(self.distributions, "from_normal", scores)

    def replaced(self, distributions: tuple[Distribution, ...]) -> "Inputs":
        return eqx.tree_at(lambda inputs: inputs.distributions, self, distributions)

    @_takes_points
    def quantiles(self, levels: Any) -> Float[Array, "... d"]:
        """Each input's own quantile, whatever the correlation."""
        return _by_column(self.distributions, "quantile", levels)

    @_takes_points
    def levels(self, points: Any) -> Float[Array, "... d"]:
        """The inverse of ``quantiles``."""
        return _by_column(self.distributions, "ranks", points)

    def matching(self, columns: int) -> "Inputs":
        if columns != len(self):
            raise JsurrError(f"x has {columns} columns, but there are {len(self)} inputs.")
        return self

    def quadrature(self) -> tuple[Float[Array, "m d"], Float[Array, "m d"]]:
        """Each input's own nodes and probabilities, padded to one length."""
        nodes, masses = zip(*(each.quadrature() for each in self.distributions), strict=True)
        size = max(map(len, nodes))
        return (
            jnp.stack([jnp.pad(each, (0, size - len(each)), "edge") for each in nodes], axis=1),
            jnp.stack([jnp.pad(each, (0, size - len(each))) for each in masses], axis=1),
        )

    def sample(self, n: int, *, key: PRNGKeyArray) -> Float[Array, "n d"]:
        """``n`` independent random points."""
        return _sample(self, as_count("n", n, 1), key)


@compiled(1)
def _by_column(distributions: tuple[Distribution, ...], method: str, points: Array) -> Array:
    """Each distribution's ``method`` of its own column.

    A family is one batch, so that the program does not grow with every input.
    """

    def convert(distribution: Distribution, column: Array) -> Array:
        return getattr(distribution, method)(column)

    def of_family(columns: list[int]) -> Array:
        members, own = [distributions[j] for j in columns], _at_columns(points, columns)
        if len(members) == 1:
            return convert(members[0], own[..., 0])[..., None]
        stacked = jax.tree.map(lambda *leaves: jnp.asarray(leaves), *members)
        return jax.vmap(convert, (0, -1), -1)(stacked, own)

    families = _columns_by_family(distributions)
    by_family = jnp.concatenate([of_family(columns) for columns in families], axis=-1)
    return _at_columns(by_family, np.argsort(np.concatenate(families)).tolist())


def _columns_by_family(distributions: tuple[Distribution, ...]) -> list[list[int]]:
    """Any distribution with no closed form is a family of its own."""
    families: dict[Any, list[int]] = {}
    for column, distribution in enumerate(distributions):
        kind = type(distribution)
        families.setdefault(kind if kind in _CLOSED_FORMS else column, []).append(column)
    return list(families.values())


def _at_columns(points: Array, columns: list[int]) -> Array:
    """A slice, where one will do, costs less than a gather."""
    first, end = columns[0], columns[0] + len(columns)
    return points[..., first:end] if columns == list(range(first, end)) else points[..., columns]


@compiled(1)
def _sample(inputs: Inputs, n: int, key: PRNGKeyArray) -> Float[Array, "n d"]:
    return inputs.from_normal(jax.random.normal(key, (n, len(inputs))))


def _pairs(names: tuple[str, ...], copula: Any) -> dict[tuple[str, str], float]:
    matrix = np.eye(len(names)) if copula is None else np.asarray(copula) @ np.asarray(copula).T
    linked = np.argwhere(np.abs(np.triu(matrix, 1)) > 1e-14)
    return {(names[i], names[j]): matrix.item(i, j) for i, j in linked}


def as_inputs(inputs: Any) -> Inputs:
    return as_instance("inputs", inputs, Inputs, "js.Inputs({...})")


def inputs_within(tree: Any) -> list[Inputs]:
    nodes = jax.tree.leaves(tree, is_leaf=lambda node: isinstance(node, Inputs))
    return [node for node in nodes if isinstance(node, Inputs)]
