"""A user's function as it is now.

A function can read a global, a closure, an attribute or an array that changes later. JAX tells
functions apart by their identity, so it would go on using the program with the old value. A
snapshot is the function's trace, and two are equal only if they compute the same thing.
"""

import hashlib
from collections.abc import Callable
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxpr_as_fun
from jax.sharding import AbstractMesh, use_abstract_mesh

from jsurr.checks.values import is_traced


@jax.tree_util.register_static
class Snapshot:
    """``function`` for arguments shaped like the examples. Later changes do not reach it."""

    def __init__(self, function: Callable[..., Any], *examples: Any) -> None:
        # The trace must not depend on the caller's settings: it is replayed under others.
        with jax.enable_x64(True), jax.disable_jit(False), use_abstract_mesh(AbstractMesh((), ())):
            self.function, self.examples = function, jax.tree.map(_shape_and_type, examples)
            # JAX has no earlier trace of this new lambda.
            trace = jax.make_jaxpr(lambda *arguments: function(*arguments), return_shape=True)
            traced, results = trace(*self.examples)
        constants = [np.array(c) if isinstance(c, np.ndarray) else c for c in traced.consts]
        self._traced = ClosedJaxpr(traced.jaxpr, constants)
        self._results = jax.tree.structure(results)
        values = b"".join(map(_as_bytes, _values_within(self._traced)))
        self._digest = hashlib.sha256(f"{traced.jaxpr}{self._results}".encode() + values).digest()

    def __call__(self, *arguments: Any) -> Any:
        # Exporting turns jit off, so that loops unroll. Only the function itself can do that.
        if jax.config.values["jax_disable_jit"] and self == self.retaken():
            return self.function(*arguments)
        return self._results.unflatten(jaxpr_as_fun(self._traced)(*jax.tree.leaves(arguments)))

    def retaken(self) -> "Snapshot":
        return Snapshot(self.function, *self.examples)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Snapshot) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __deepcopy__(self, memo: dict) -> Self:
        return self

    def __reduce__(self) -> tuple:
        """A trace cannot be pickled, so it is taken again on loading."""
        return Snapshot, (self.function, *self.examples)


@jax.tree_util.register_pytree_node_class
class Current:
    """``function``, as a pytree. Each compiled call that is given it takes a fresh snapshot."""

    def __init__(self, function: Callable[..., Any], *examples: Any) -> None:
        self.function, self.examples = function, examples

    def __call__(self, *arguments: Any) -> Any:
        return self.function(*arguments)

    def tree_flatten(self) -> tuple[tuple[()], Snapshot]:
        if isinstance(self.function, Snapshot):
            return (), self.function
        return (), Snapshot(self.function, *self.examples)

    @classmethod
    def tree_unflatten(cls, snapshot: Snapshot, leaves: tuple[()]) -> "Current":
        return cls(snapshot, *snapshot.examples)

    def __repr__(self) -> str:
        return repr(self.function)


def _shape_and_type(example: Any) -> jax.ShapeDtypeStruct:
    found = jax.typeof(example)
    return jax.ShapeDtypeStruct(found.shape, found.dtype)


def _values_within(node: Any) -> list[Any]:
    """The constants of a trace, which its text leaves out or rounds."""
    if isinstance(node, Jaxpr):
        parts = [part for step in node.eqns for part in (*step.invars, *step.params.values())]
        return [*getattr(node, "consts", ()), *_values_within([*parts, *node.outvars])]
    if isinstance(node, ClosedJaxpr):
        return [*node.consts, *_values_within(node.jaxpr)]
    if isinstance(node, list | tuple):
        return [value for each in node for value in _values_within(each)]
    return [node.val] if isinstance(node, Literal) else []


def _as_bytes(value: Any) -> bytes:
    if is_traced(value):
        return str(id(value)).encode()  # the snapshot keeps it alive, so no other has this id
    if jnp.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key):
        with jax.ensure_compile_time_eval():
            value = jax.random.key_data(value)
    return np.asarray(value).tobytes()
