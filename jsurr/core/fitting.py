"""``fit``: argument checks, absent rows, several outputs and failures, once for every model."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.checks.values import as_instance
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.model import Fitted, Model
from jsurr.core.outputs import needs_of_fit, over_outputs
from jsurr.core.padding import pad
from jsurr.core.surrogate import Surrogate
from jsurr.data.arguments import as_runs, input_names
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.runtime.compiling import compiled, stepwise
from jsurr.runtime.threads import blas_threads_for
from jsurr.trees import is_finite, select


def fit(model: Model[Fitted], x: Any, y: Any, weights: Any = None, *, groups: Any = None) -> Fitted:
    """Fit ``model`` to the runs, and return its surrogate.

    ``x`` has shape (n, d), or (n,) for one input; ``y`` has (n,), or (n, q) for q outputs.
    ``weights`` are relative probabilities. A row is absent where its weight is 0, and for one
    output where that output is NaN. A failure raises ``FitError``; under ``jit`` or ``vmap`` it
    lands in ``surrogate.diagnostics`` and makes the predictions NaN. The surrogate takes its
    ``input_names`` from a DataFrame, or from the model's ``Inputs``. A model that tests itself,
    as ``Ensemble`` does, holds out together the rows that share a label in ``groups``.

    Examples:
        >>> import jsurr as js
        >>> line = js.fit(js.ResponseSurface(degree=1), [0, 1, 2], [1, 3, 5])
        >>> round(float(line(10)), 9)
        21.0
    """
    model, runs = as_model(model), as_runs(x, y, weights, model, groups)
    return fit_checked(model, runs).with_input_names(input_names(x, runs.x.shape[1], model))


def fit_checked(model: Model[Fitted], runs: Runs) -> Fitted:
    model, runs = pad(model, runs)
    with blas_threads_for(len(runs.x)):
        surrogate = fit_output(model, runs) if runs.y.ndim == 1 else _fit(model, runs)
        surrogate.diagnostics.raise_failure(model.label)
    return surrogate


def as_model(model: Model[Fitted]) -> Model[Fitted]:
    return as_instance("model", model, Model, "js.Kriging()")


def as_models(taker: str, models: Any) -> tuple[Model, ...]:
    if not isinstance(models, Sequence) or not models:
        raise JsurrError(f"{taker} takes a list of models, such as [js.Kriging(), js.RBF()].")
    return tuple(map(as_model, models))


@stepwise()
def _fit(model: Model, runs: Runs) -> Surrogate:
    return over_outputs(fit_output, runs.y.shape[1:], model, runs, needs=needs_of_fit)


def valid_data(x: Array, y: Array, weights: Array) -> Array:
    """What ``as_runs`` checks, for values that it could not see."""
    sound_rows = jnp.all(jnp.isfinite(x), axis=1) & ~jnp.isinf(y)
    return jnp.all((weights == 0) | ((weights > 0) & jnp.isfinite(weights) & sound_rows))


def audit(diagnostics: Diagnostics, result: Any, runs: Runs) -> Diagnostics:
    """Add the failures that any model can have."""
    x, y, weights = runs.x, runs.y, runs.weights
    # With no run at all, a wrapper hands its model NaN, which would be blamed on the data.
    nothing = Diagnostics.of(0, jnp.fmax(diagnostics.required_runs, 1))
    diagnostics = select(jnp.any(runs.present), diagnostics, nothing)
    code = jnp.where(valid_data(x, y, weights), diagnostics.failure, float(Failure.INVALID_DATA))
    failed_runs = jnp.sum((weights > 0) & jnp.isnan(y), dtype=float)
    diagnostics = dataclasses.replace(diagnostics, failure=code, failed_runs=failed_runs)
    return diagnostics.failing(Failure.NOT_FINITE, ~is_finite(result))


@compiled(spreads=True)
def fit_output(model: Model, runs: Runs) -> Surrogate:
    """The pure fit of one output. Wrappers and folds fit their models through it."""
    surrogate = model.fit_runs(runs)
    return surrogate.with_diagnostics(audit(surrogate.diagnostics, surrogate, runs))
