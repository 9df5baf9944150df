"""The inputs that the engineer chooses, and the distribution at one choice of them."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.checks.spelling import find_name
from jsurr.checks.values import as_number
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Design, Moved


def design_columns(inputs: Inputs) -> list[int]:
    return [j for j, each in enumerate(inputs.distributions) if isinstance(each, Design)]


def design_names(inputs: Inputs | None) -> tuple[str, ...]:
    return () if inputs is None else tuple(inputs.names[j] for j in design_columns(inputs))


def design_bounds(inputs: Inputs) -> Float[np.ndarray, "2 k"]:
    chosen = (each for each in inputs.distributions if isinstance(each, Design))
    return np.array([(each.low, each.high) for each in chosen]).T


def as_design(inputs: Inputs | None, values: Mapping[str, Any] | None) -> Array | None:
    """Every design variable's value, checked and in order. None if there are none."""
    names, values = design_names(inputs), values or {}
    if not isinstance(values, Mapping):
        raise JsurrError('design takes names and values: {"width": 2.5}.')
    if inputs is None or not names:
        if values:
            raise JsurrError("A design is given, but no input is marked as a design variable.")
        return None
    given = {find_name(str(n), names, "design", "design variable"): v for n, v in values.items()}
    if missing := [name for j, name in enumerate(names) if j not in given]:
        raise JsurrError(
            f'The risk depends on the design variable "{missing[0]}". Give its value with '
            "design= in estimate_risk or --at in jsurr risk, or let optimize choose it."
        )

    def within(j: int, low: float, high: float) -> Any:
        wanted = f"from {low:g} to {high:g}"
        return as_number(names[j], given[j], lambda value: low <= value <= high, wanted)

    return jnp.asarray([within(j, *bounds) for j, bounds in enumerate(design_bounds(inputs).T)])


def at_design(inputs: Inputs, design: Float[Array, " k"]) -> Inputs:
    """With the design variables held at these values."""
    distributions = list(inputs.distributions)
    for j, value in zip(design_columns(inputs), design, strict=True):
        distributions[j] = Moved(distributions[j], value, jnp.zeros(()))
    return inputs.replaced(tuple(distributions))
