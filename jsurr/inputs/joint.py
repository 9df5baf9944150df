"""The named inputs of a simulation."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray

from jsurr.errors import JsurrError
from jsurr.inputs.distributions import Distribution
from jsurr.numerics.checks import as_count, as_floats, as_instance


class Inputs(eqx.Module):
    """Independent, named distributions. Their order is the order of the columns of ``x``.

    >>> import jsurr as js
    >>> inputs = js.Inputs({"load": js.Gumbel(mean=5e4, std=7.5e3), "area": js.Uniform(1, 3)})
    >>> inputs.sample(80, key=jax.random.key(0)).shape
    (80, 2)
    """

    names: tuple[str, ...] = eqx.field(static=True)
    distributions: tuple[Distribution, ...]

    def __init__(self, distributions: Mapping[str, Distribution]) -> None:
        if not isinstance(distributions, Mapping) or not distributions:
            raise JsurrError('Inputs takes names and distributions: {"area": js.Uniform(1, 3)}.')
        self.names = tuple(map(str, distributions))
        self.distributions = tuple(
            as_instance(f'Input "{name}"', value, Distribution, "js.Normal(0, 1)")
            for name, value in distributions.items()
        )

    def __len__(self) -> int:
        return len(self.names)

    def from_unit(self, points: Any) -> Float[Array, "... d"]:
        """Map points of the unit cube to the inputs' own units."""
        return self._by_column(points, lambda distribution, column: distribution.quantile(column))

    def to_unit(self, points: Any) -> Float[Array, "... d"]:
        """Map points in the inputs' own units to the unit cube."""
        return self._by_column(points, lambda distribution, column: distribution.cdf(column))

    def sample(self, n: int, *, key: PRNGKeyArray) -> Float[Array, "n d"]:
        """``n`` independent random points."""
        return self._sample(as_count("n", n, 1), key)

    @partial(jax.jit, static_argnums=1)
    def _sample(self, n: int, key: PRNGKeyArray) -> Float[Array, "n d"]:
        scores = jax.random.normal(key, (n, len(self)))
        return self._by_column(
            scores, lambda distribution, column: distribution.from_normal(column)
        )

    def _by_column(self, points: Any, convert: Callable[[Distribution, Any], Array]) -> Array:
        points = as_floats("points", points)
        if points.shape[-1:] != (len(self),):
            raise JsurrError(f"points has shape {points.shape}, but there are {len(self)} inputs.")
        columns = [convert(each, points[..., j]) for j, each in enumerate(self.distributions)]
        return jnp.stack(columns, axis=-1)
