"""``LogOutput``: any model, fitted to the logarithm of a positive output."""

import dataclasses

import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.model import HeldOut, Model
from jsurr.core.per_run import map_per_run
from jsurr.core.surrogate import Wrapper


class Exponentiated(Wrapper):
    """Its ``base`` predicts the logarithm."""

    @property
    def dimension(self) -> int:
        return self.base.dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return jnp.exp(self.base.value(point))

    def standard_score(self, point: Array, y: Scalar) -> Scalar | None:
        return self.base.standard_score(point, jnp.log(y))


class LogOutput(Model):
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

    def train(self, x: Array, y: Array, weights: Array) -> Exponentiated:
        model, logs = self._in_logs(x, y)
        base = fit_output(model, x, logs, weights)
        return Exponentiated(_require_positive(base.diagnostics, y, weights), base)

    def leave_one_out(self, x: Array, y: Array, weights: Array) -> HeldOut | None:
        model, logs = self._in_logs(x, y)
        result = model.leave_one_out(x, logs, weights)
        if result is None:
            return None
        diagnostics = _require_positive(result.diagnostics, y, weights)
        return result._replace(errors=-y * jnp.expm1(-result.errors), diagnostics=diagnostics)

    def _in_logs(self, x: Array, y: Array) -> tuple[Model, Array]:
        y = jnp.where(y > 0, y, 1.0)
        return map_per_run(lambda given: given.times(1 / y, x.shape[1]), self.model), jnp.log(y)

    def workspace(self, runs: int, dimension: int) -> int:
        return self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return f"{self.model.label} of log y"


def _require_positive(diagnostics: Diagnostics, y: Array, weights: Array) -> Diagnostics:
    bad = (weights > 0) & (y <= 0)
    return dataclasses.replace(
        diagnostics,
        failure=jnp.where(jnp.any(bad), float(Failure.NOT_POSITIVE), diagnostics.failure),
        worst_row=jnp.where(jnp.any(bad), jnp.argmax(bad).astype(float), diagnostics.worst_row),
    )
