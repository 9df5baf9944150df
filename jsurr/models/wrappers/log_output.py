"""``LogOutput``: any model, fitted to the logarithm of a positive output."""

import dataclasses

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import HeldOut, Model
from jsurr.core.wrapper import OutputWrapper
from jsurr.data.runs import Runs
from jsurr.runtime.compiling import compiled


class Exponentiated(OutputWrapper):
    """Its ``base`` predicts the logarithm."""

    def from_base(self, values: Array) -> Array:
        return jnp.exp(values)


class LogOutput(ModelOfRuns[Exponentiated]):
    """Fits ``model`` to ``log y`` and predicts the exponential: for noisy runs, their median.

    Examples:
        >>> import jsurr as js
        >>> growth = js.fit(LogOutput(js.ResponseSurface(1)), [0, 1, 2], [1, 10, 100])
        >>> round(float(growth(3)), 6)
        1000.0
    """

    model: Model

    def __init__(self, model: Model) -> None:
        self.model = as_model(model)

    def suited_to(self, runs: Runs) -> "LogOutput":
        if not isinstance(self.model, ModelOfRuns):
            return self
        return super().suited_to(Runs(runs.x, _logarithms(runs.y), runs.weights))

    def fit_runs(self, runs: Runs) -> Exponentiated:
        base = fit_output(self.model, _in_logarithms(runs))
        return Exponentiated(require_positive(base.diagnostics, runs.y, runs.weights), base)

    def leave_one_out(self, x: Array, y: Array, weights: Array) -> HeldOut | None:
        result = self.model.leave_one_out(x, jnp.log(_positive(y)), weights)
        if result is None:
            return None
        diagnostics = require_positive(result.diagnostics, y, weights)
        return result._replace(errors=-y * jnp.expm1(-result.errors), diagnostics=diagnostics)

    def workspace(self, runs: int, dimension: int) -> int:
        return self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return f"{self.model.label} of log y"


def _in_logarithms(runs: Runs) -> Runs:
    return runs.transformed(_logarithms(runs.y), 1 / _positive(runs.y))


@compiled(light=True)
def _logarithms(y: Array) -> Array:
    return jnp.where(jnp.isnan(y), jnp.nan, jnp.log(_positive(y)))


def _positive(y: Array) -> Array:
    return jnp.where(y > 0, y, 1.0)


def require_positive(diagnostics: Diagnostics, y: Array, weights: Array) -> Diagnostics:
    bad = (weights > 0) & (y <= 0)
    return dataclasses.replace(
        diagnostics,
        failure=jnp.where(jnp.any(bad), float(Failure.NOT_POSITIVE), diagnostics.failure),
        worst_row=jnp.where(jnp.any(bad), jnp.argmax(bad).astype(float), diagnostics.worst_row),
    )
