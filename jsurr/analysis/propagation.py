"""The risk of a surrogate, or of any JAX function, under the inputs' distribution."""

from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array, PRNGKeyArray

from jsurr.core.outcomes import sample_outcomes
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.numerics.checks import as_instance, as_key, is_traced
from jsurr.numerics.precision import require_x64
from jsurr.risk.measure import Measure
from jsurr.risk.sampling import as_samples


class Propagated(eqx.Module):
    """One of each for each output. The error is that of sampling alone."""

    estimate: Array
    standard_error: Array


def propagate(
    surrogate: Callable[[Any], Any],
    inputs: Inputs,
    measure: Measure,
    *,
    key: PRNGKeyArray | None = None,
    samples: int = 2**16,
) -> Propagated:
    """Any measure of ``surrogate(x)`` when x follows ``inputs``, by adaptive importance sampling.

    It resolves probabilities of 1e-6 and below. The surrogate is taken as exact;
    ``estimate_risk`` bounds its error too.

    >>> import jsurr as js
    >>> inputs = js.Inputs({"load": js.Normal(0, 1)})
    >>> rare = propagate(lambda x: x[:, 0], inputs, js.FailureProbability(4.7534))
    >>> f"{rare.estimate:.1e}"
    '1.0e-06'
    """
    require_x64()
    measure = as_instance("measure", measure, Measure, "js.AVaR(0.9)")
    found = _propagate(
        as_predictor(surrogate), as_inputs(inputs), measure, as_key(key), as_samples(samples)
    )
    if not is_traced(found) and np.isnan(found.estimate).any():
        raise JsurrError(
            "The surrogate is not finite over the inputs' distribution. "
            "Truncate the inputs to where it is defined."
        )
    return found


def as_predictor(surrogate: Any) -> Any:
    """A pytree, so that one compiled program serves every fit of a model."""
    if not callable(surrogate):
        found = type(surrogate).__name__
        raise JsurrError(f"surrogate must be the result of js.fit, or a function, not {found}.")
    return surrogate if isinstance(surrogate, eqx.Module) else Partial(surrogate)


def over_predictions(analyse: Callable[[Any], Any], surrogate: Any, dimension: int) -> Any:
    """``analyse(predict)`` for each output, stacked along a first axis if there are several."""
    shape = jax.eval_shape(lambda: surrogate(jnp.ones((3, dimension)))).shape
    if shape[:1] != (3,) or len(shape) > 2:
        raise JsurrError(f"For 3 points the surrogate gave the shape {shape}, not (3,) or (3, q).")
    if len(shape) == 1:
        return analyse(surrogate)

    def column(surrogate: Any, output: Array, x: Array) -> Array:
        return surrogate(x)[:, output]

    return jax.lax.map(lambda q: analyse(Partial(column, surrogate, q)), jnp.arange(shape[1]))


@jax.jit(static_argnums=4)
def _propagate(
    surrogate: Any, inputs: Inputs, measure: Measure, key: PRNGKeyArray, samples: int
) -> Propagated:
    def analyse(predict: Callable[[Array], Array]) -> Propagated:
        _, outcomes = sample_outcomes(predict, inputs, [measure], samples, key)
        estimate = measure.unit_sign * outcomes.evaluate(measure)
        return Propagated(estimate, outcomes.standard_error(measure))

    return over_predictions(analyse, surrogate, len(inputs))
