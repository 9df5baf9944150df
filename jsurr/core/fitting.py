"""``fit``: argument checks, absent rows, several outputs and failures, once for every model."""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.core.arguments import Runs, as_runs, input_names
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.many_fits import map_fits
from jsurr.core.model import Model
from jsurr.core.padding import pad
from jsurr.core.per_run import for_output
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_instance
from jsurr.numerics.compiling import compiled, stepwise
from jsurr.numerics.trees import select

Result = TypeVar("Result")


def fit(model: Model, x: Any, y: Any, weights: Any = None) -> Any:
    """Fit ``model`` to the runs, and return its surrogate.

    ``x`` has shape (n, d), or (n,) for one input; ``y`` has (n,), or (n, q) for q outputs.
    ``weights`` are relative probabilities. A row is absent where its weight is 0, and for one
    output where that output is NaN. A failure raises ``FitError``; under ``jit`` or ``vmap`` it
    lands in ``surrogate.diagnostics`` and makes the predictions NaN. The surrogate takes its
    ``input_names`` from a DataFrame, or from the model's ``Inputs``.

    Examples:
        >>> import jsurr as js
        >>> line = js.fit(js.ResponseSurface(degree=1), [0, 1, 2], [1, 3, 5])
        >>> round(float(line(10)), 9)
        21.0
    """
    model, runs = pad(as_model(model), as_runs(x, y, weights, model))
    surrogate = (
        fit_output(for_output(model, 0, 1), *runs) if runs.y.ndim == 1 else _fit(model, runs)
    )
    surrogate.diagnostics.raise_failure(model.label)
    return surrogate.with_input_names(input_names(x, runs.x.shape[1], model))


def as_model(model: Any) -> Model:
    return as_instance("model", model, Model, "js.Kriging()")


def as_models(taker: str, models: Any) -> tuple[Model, ...]:
    if not isinstance(models, Sequence) or not models:
        raise JsurrError(f"{taker} takes a list of models, such as [js.Kriging(), js.RBF()].")
    return tuple(map(as_model, models))


@stepwise()
def _fit(model: Model, runs: Runs) -> Surrogate:
    return over_outputs(lambda model, own: fit_output(model, *own), model, runs, threaded=True)


def over_outputs(
    function: Callable[[Model, Runs], Result], model: Model, runs: Runs, threaded: bool = False
) -> Result:
    """Apply ``function`` to each column of ``y``, stacking along a first axis."""
    if runs.y.ndim == 1:
        return function(for_output(model, 0, 1), runs)
    outputs = runs.y.shape[1]

    def one(index: Any, model: Model, runs: Runs) -> Result:
        return function(for_output(model, index, outputs), runs._replace(y=runs.y[:, index]))

    return map_fits(one, np.arange(outputs), model, runs, threaded=threaded)


def present_rows(y: Array, weights: Array) -> Array:
    return (weights > 0) & ~jnp.isnan(y)


def scrub(x: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Overwrite the absent rows with a present one, and make the weights sum to 1."""
    present = present_rows(y, weights)
    stand_in = jnp.argmax(present)
    weights = jnp.where(present, weights, 0.0)
    return (
        jnp.where(present[:, None], x, x[stand_in][None]),
        jnp.where(present, y, y[stand_in]),
        weights / jnp.sum(weights),
    )


def valid_data(x: Array, y: Array, weights: Array) -> Array:
    """What ``as_runs`` checks, for values that it could not see."""
    sound_rows = jnp.all(jnp.isfinite(x), axis=1) & ~jnp.isinf(y)
    return jnp.all((weights == 0) | ((weights > 0) & jnp.isfinite(weights) & sound_rows))


def audit(diagnostics: Diagnostics, result: Any, x: Array, y: Array, weights: Array) -> Diagnostics:
    """Add the failures that any model can have."""
    # With no run at all, a wrapper hands its model NaN, which would be blamed on the data.
    nothing = Diagnostics.of(0, jnp.fmax(diagnostics.required_runs, 1))
    diagnostics = select(jnp.any(present_rows(y, weights)), diagnostics, nothing)
    code = jnp.where(valid_data(x, y, weights), diagnostics.failure, float(Failure.INVALID_DATA))
    failed_runs = jnp.sum((weights > 0) & jnp.isnan(y), dtype=float)
    diagnostics = dataclasses.replace(diagnostics, failure=code, failed_runs=failed_runs)
    finite = jnp.isfinite(sum(jnp.sum(leaf) for leaf in jax.tree.leaves(result)))
    return diagnostics.failing(Failure.NOT_FINITE, ~finite)


@compiled(spreads=True)
def fit_output(
    model: Model, x: Float[Array, "n d"], y: Float[Array, " n"], weights: Float[Array, " n"]
) -> Surrogate:
    """The pure fit of one output. Wrappers and folds fit their models through it."""
    surrogate = model.train(*scrub(x, y, weights))
    diagnostics = model.review(surrogate, x, y, weights)
    return surrogate.with_diagnostics(audit(diagnostics, surrogate, x, y, weights))
