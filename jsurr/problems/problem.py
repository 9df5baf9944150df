"""A test function with its inputs and what is known of it."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.data.arguments import as_points
from jsurr.inputs.distributions import Uniform
from jsurr.inputs.joint import Inputs
from jsurr.runtime.rows import in_blocks


@dataclasses.dataclass(frozen=True)
class Reference:
    """Exact, or from a very large sample. What is not known is None or empty."""

    mean: float | None = None
    std: float | None = None
    minimum: float | None = None
    quantile: Mapping[float, float] = dataclasses.field(default_factory=dict)  # by level
    avar: Mapping[float, float] = dataclasses.field(default_factory=dict)  # by level
    failure_probability: Mapping[float, float] = dataclasses.field(default_factory=dict)  # by limit
    first_sobol: tuple[float, ...] = ()
    total_sobol: tuple[float, ...] = ()


@dataclasses.dataclass(frozen=True, eq=False)
class Problem:
    """Call it on points of shape (m, d) or (d,), like a surrogate."""

    inputs: Inputs
    formula: Callable[..., Array]  # takes one array for each input
    reference: Reference = dataclasses.field(default_factory=Reference)

    def __call__(self, x: Any) -> Array:
        points = as_points(x, len(self.inputs), self.inputs.names)
        return in_blocks(lambda rows: self.formula(*jnp.asarray(rows).T), points, len(self.inputs))


def box(**ranges: tuple[float, float]) -> dict[str, Uniform]:
    return {name: Uniform(low, high) for name, (low, high) in ranges.items()}
