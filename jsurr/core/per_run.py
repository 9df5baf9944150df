"""Settings that hold something for each run, such as its noise or its gradient."""

import dataclasses
from collections.abc import Callable
from typing import Any, TypeVar

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_entries, is_traced

Tree = TypeVar("Tree")


class PerRun(eqx.Module):
    """Small changes of ``y``. Wrappers that transform ``y`` multiply them by their slope."""

    values: Any  # (), (n,) or (n, q); or if by_input, (n, d) or (n, q, d)
    name: str = eqx.field(static=True)
    by_input: bool = eqx.field(static=True)

    @classmethod
    def of_gradients(cls, gradients: Any) -> "PerRun":
        wanted = "finite, or NaN where unknown"
        values = as_entries("gradients", gradients, lambda each: ~np.isinf(each), wanted)
        return cls(values, "gradients", by_input=True)

    def for_output(self, index: Array | int, outputs: int) -> "PerRun":
        shape = self.values.shape
        has_outputs = len(shape) == 2 + self.by_input
        if has_outputs and shape[1] == outputs:
            return dataclasses.replace(self, values=self._indexable(index)[:, index])
        if has_outputs or (self.by_input and outputs > 1):
            wanted = f"(runs, {outputs}{', inputs' * self.by_input})"
            raise JsurrError(f"{self.name} has shape {shape}. For this y, give {wanted}.")
        return self

    def for_runs(self, runs: int, dimension: int) -> Array:
        """One output's values, of shape (n,) or (n, d)."""
        values, wanted = jnp.asarray(self.values), (runs, dimension)[: 1 + self.by_input]
        if values.shape == () and not self.by_input:
            return jnp.full(runs, values)
        if values.shape != wanted and (values.shape, dimension) != ((runs,), 1):
            raise JsurrError(f"{self.name} has shape {values.shape}. For this x, give {wanted}.")
        return values.reshape(wanted)

    def for_rows(self, rows: Any, runs: int) -> "PerRun":
        if self.values.shape == ():
            return self
        if len(self.values) != runs:
            raise JsurrError(f"{self.name} has shape {self.values.shape}, but x has {runs} rows.")
        return dataclasses.replace(self, values=self._indexable(rows)[rows])

    def _indexable(self, index: Any) -> Any:
        return jnp.asarray(self.values) if is_traced(index) else self.values

    def times(self, factors: Array, dimension: int) -> "PerRun":
        scaled = jax.vmap(jnp.multiply)(self.for_runs(len(factors), dimension), factors)
        return dataclasses.replace(self, values=scaled)


def map_per_run(change: Callable[[PerRun], PerRun], model: Tree) -> Tree:
    def is_per_run(node: Any) -> bool:
        return isinstance(node, PerRun)

    if not any(map(is_per_run, jax.tree.leaves(model, is_leaf=is_per_run))):
        return model  # rebuilding it would take as long as a small fit
    return jax.tree.map(
        lambda node: change(node) if is_per_run(node) else node, model, is_leaf=is_per_run
    )


def for_output(model: Tree, index: Array | int, outputs: int) -> Tree:
    return map_per_run(lambda given: given.for_output(index, outputs), model)
