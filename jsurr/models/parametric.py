"""``Parametric``: the user's own function, with its parameters fitted by least squares."""

import dataclasses
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.flatten_util import ravel_pytree
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import as_count, as_entries, as_non_negative
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError
from jsurr.numerics.nonlinear import nonlinear_least_squares
from jsurr.numerics.scaling import Scaling, safe_sqrt
from jsurr.runtime.snapshots import Snapshot
from jsurr.trees import with_fields

# Each step factorises a matrix of (runs + parameters) x parameters.
MAX_PARAMETERS = 3000


class _Formula(NamedTuple):
    """The function, and what its parameters' pytree holds besides numbers."""

    function: Callable[[Any, Array], Any]
    structure: Any
    constants: tuple[Any, ...]  # None in the place of each number

    def assemble(self, numbers: tuple[Any, ...]) -> Any:
        remaining = iter(numbers)
        leaves = [next(remaining) if leaf is None else leaf for leaf in self.constants]
        return jax.tree.unflatten(self.structure, leaves)

    def __call__(self, numbers: tuple[Any, ...], point: Array) -> Scalar:
        value = jnp.asarray(self.function(self.assemble(numbers), point), float)
        if value.size != 1:
            raise JsurrError(
                f"Parametric's function returned shape {value.shape}. It gets the parameters and "
                "one point, of shape (inputs,), and must return one number."
            )
        return value.reshape(())


class ParametricSurrogate(Surrogate):
    numbers: tuple[Array, ...]
    start: Float[Array, " p"]
    root_penalty: Scalar
    formula: _Formula = eqx.field(static=True)
    snapshot: Snapshot = eqx.field(static=True)
    inputs: int = eqx.field(static=True)

    @property
    def parameters(self) -> Any:
        """The fitted parameters, in the form of the initial ones."""
        return self.formula.assemble(self.numbers)

    @property
    def dimension(self) -> int:
        return self.inputs

    @property
    def trainable(self) -> tuple[Array, ...]:
        return self.numbers

    def with_trainable(self, parameters: tuple[Array, ...]) -> "ParametricSurrogate":
        return dataclasses.replace(self, numbers=parameters)

    @property
    def penalties(self) -> Float[Array, " p"]:
        return self.root_penalty * (ravel_pytree(self.numbers)[0] - self.start)

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return self.snapshot(self.numbers, point)


class Parametric(Model[ParametricSurrogate]):
    """``function(parameters, point)``, fitted by Levenberg-Marquardt from ``initial``.

    Args:
        function: a JAX function of the parameters and one point, which returns one number.
            Each fit reads whatever else it uses, such as a global, afresh, and keeps that value.
        initial: any pytree, such as a dict or an equinox network. Every number in it is fitted.
        penalty: adds this times the squared distance from ``initial`` to the mean squared error
            over y's variance. With a penalty there may be more parameters than runs.
        max_steps: when to give up.

    Examples:
        >>> import jsurr as js
        >>> law = Parametric(lambda p, x: p["c"] * x[0] ** p["n"], {"c": 1.0, "n": 1.0})
        >>> round(float(js.fit(law, [1, 2, 3], [5, 20, 45]).parameters["n"]), 6)
        2.0
    """

    numbers: tuple[Any, ...]
    penalty: float
    formula: _Formula = eqx.field(static=True)
    max_steps: int = eqx.field(static=True)
    snapshot: object = eqx.field(static=True, default=None, repr=False)  # see frozen

    def __init__(
        self,
        function: Callable[[Any, Array], Any],
        initial: Any,
        *,
        penalty: float = 0.0,
        max_steps: int = 500,
    ) -> None:
        leaves, structure = jax.tree.flatten(initial)
        self.numbers = tuple(
            as_entries("initial", leaf, np.isfinite, "finite")
            for leaf in leaves
            if _is_fitted(leaf)
        )
        if not callable(function) or not self.numbers:
            raise JsurrError(
                "Parametric takes a function and its initial parameters, such as "
                'js.Parametric(lambda p, x: p["c"] * x[0], {"c": 1.0}).'
            )
        if self._count > MAX_PARAMETERS:
            raise JsurrError(
                f"Parametric takes at most {MAX_PARAMETERS:,} parameters, not {self._count:,}."
            )
        constants = tuple(None if _is_fitted(leaf) else leaf for leaf in leaves)
        self.formula = _Formula(function, structure, constants)
        self.penalty = as_non_negative("penalty", penalty)
        self.max_steps = as_count("max_steps", max_steps, 1)

    @property
    def _count(self) -> int:
        return sum(each.size for each in self.numbers)

    def _snapshot(self, dimension: int) -> Snapshot:
        return Snapshot(self.formula, self.numbers, np.zeros(dimension))

    def frozen(self, dimension: int) -> "Parametric":
        """Fits share a program only while the function computes the same thing."""
        try:
            snapshot = self._snapshot(dimension)
        except Exception:
            # A wrapper may hand it another number of inputs. It then shares no program, and any
            # real mistake in the function shows in train.
            snapshot = object()
        return with_fields(self, snapshot=snapshot)

    def train(self, x: Array, y: Array, weights: Array) -> ParametricSurrogate:
        start, unflatten = ravel_pytree(self.numbers)
        snapshot = self._snapshot(x.shape[1])

        def errors(flat: Array, data: tuple[Array, ...]) -> Array:
            x, y, unit = data
            return (jax.vmap(snapshot, (None, 0))(unflatten(flat), x) - y) / unit

        scaling = Scaling.of(y, weights)
        # A constant output has no spread to measure errors by.
        unit = jnp.where(scaling.inverse_spread > 0, scaling.unit, jnp.abs(scaling.centre))
        data = (x, y, jnp.where(unit > 0, unit, 1.0))
        best, settled = nonlinear_least_squares(
            errors, start, data, weights, jnp.asarray(self.penalty), self.max_steps
        )
        required = jnp.where(self.penalty > 0, 1, self._count)
        diagnostics = Diagnostics.of(jnp.sum(weights > 0), required)
        diagnostics = diagnostics.failing(Failure.NOT_CONVERGED, ~settled)
        return ParametricSurrogate(
            diagnostics,
            unflatten(best),
            start,
            safe_sqrt(jnp.asarray(self.penalty)),
            self.formula,
            snapshot,
            x.shape[1],
        )

    @property
    def can_shard(self) -> bool:
        return False  # lineax, which solves each step, rejects the types that shard_map gives

    def workspace(self, runs: int, dimension: int) -> int:
        return 4 * (runs + self._count) * self._count


def _is_fitted(leaf: Any) -> bool:
    return isinstance(leaf, np.ndarray | jax.Array | Real) and not isinstance(leaf, bool)
