"""A fitted surrogate or a plain JAX function, as the argument of an analysis."""

import operator
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array

from jsurr.checks.names import require_one_order
from jsurr.checks.values import is_traced
from jsurr.core.model import Model
from jsurr.core.outputs import over_outputs
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs
from jsurr.runtime.snapshots import Snapshot


def as_predictor(surrogate: Any, inputs: Inputs) -> Any:
    """A pytree, so that one compiled program serves every fit of a model."""
    if not callable(surrogate):
        found = "an unfitted model" if isinstance(surrogate, Model) else type(surrogate).__name__
        raise JsurrError(f"surrogate must be the result of js.fit, or a function, not {found}.")
    if isinstance(surrogate, Surrogate):
        fitted = [surrogate.input_names]
        require_one_order({"the surrogate's inputs": fitted, "the inputs": [inputs.names]})
        return surrogate
    function = surrogate if isinstance(surrogate, eqx.Module | Partial) else Partial(surrogate)
    return Partial(_call, Snapshot(operator.call, function, np.ones((3, len(inputs)))), function)


def _call(snapshot: Snapshot, function: Callable[[Array], Array], x: Array) -> Array:
    """The snapshot only keeps a function that has changed from getting its old program."""
    return function(x)


def outputs_of(surrogate: Any, inputs: Inputs) -> tuple[int, ...]:
    """() for one output, or (q,)."""
    shape = jax.eval_shape(lambda: surrogate(jnp.ones((3, len(inputs))))).shape
    if shape[:1] != (3,) or len(shape) > 2:
        raise JsurrError(f"For 3 points the surrogate gave the shape {shape}, not (3,) or (3, q).")
    return shape[1:]


def over_predictions(analyse: Callable[[Any], Any], surrogate: Any, inputs: Inputs) -> Any:
    """``analyse(predict)`` for each output, stacked along a first axis if there are several."""
    return over_outputs(analyse, outputs_of(surrogate, inputs), surrogate)


def require_finite(result: Array) -> None:
    if not is_traced(result) and not np.isfinite(result).all():
        raise JsurrError(
            "The surrogate is not finite over the inputs' distribution. "
            "Truncate the inputs to where it is defined."
        )
