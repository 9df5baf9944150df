"""From a surrogate to scalar expressions. Only the sum over a kernel model's runs stays a loop."""

import dataclasses
import functools
import string
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Literal, Primitive
from jaxtyping import Array

from jsurr.codegen.expressions import OPERATIONS, Expression, Node, apply
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError
from jsurr.models.gp.kernel_runs import KernelSum
from jsurr.models.gp.scaled_kernels import ScaledKernel

_KERNEL_SUM = Primitive("kernel_sum")
_KERNEL_SUM.def_abstract_eval(lambda point, index: point.update(shape=()))

_INDEXING = {"gather", "dynamic_slice"}
_MOVES = {"broadcast_in_dim", "concatenate", "copy", "pad", "reshape", "rev", "slice", "split"}
_MOVES |= {"squeeze", "stack", "tile", "transpose", "unstack", *_INDEXING}
_REDUCTIONS = {f"reduce_{name}": name for name in ("and", "or", "max", "min")}
_REDUCTIONS |= {"reduce_sum": "add", "reduce_prod": "mul"}


class Loop(NamedTuple):
    """The sum of ``term``, in a point z, over each row c of the table."""

    term: Expression
    table: np.ndarray


class _StandIn(ScaledKernel):
    kernel: ScaledKernel
    index: int = eqx.field(static=True)

    def embed(self, point: Array) -> Array:
        return self.kernel.embed(point)

    def compare(self, point: Array, centres: Array) -> Array:
        return _KERNEL_SUM.bind(point, index=self.index)[None]


def trace(surrogate: Surrogate, sums: list[KernelSum]) -> Expression:
    """One output, in the inputs x. Its kernel sums are appended to ``sums``."""

    def replace(node: Any) -> Any:
        if not isinstance(node, KernelSum):
            return node
        sums.append(node)
        kernel = _StandIn(node.kernel.log_theta, node.kernel, len(sums) - 1)
        return dataclasses.replace(node, kernel=kernel, amplitudes=np.ones(1))

    outline = jax.tree.map(replace, surrogate, is_leaf=lambda node: isinstance(node, KernelSum))
    return _trace(lambda x: outline.value(x), x=surrogate.dimension)


def trace_loop(fitted: KernelSum) -> Loop:
    def term(z: Array, c: Array) -> Array:
        return fitted.kernel.compare(z, c[:-1, None])[0] * c[-1]

    table = np.vstack([fitted.centres, fitted.amplitudes]).T
    rows = table[table[:, -1] != 0] if table[:, -1].any() else table[:1]
    return Loop(_trace(term, z=len(fitted.centres), c=table.shape[1]), rows)


def _trace(function: Callable[..., Array], **sizes: int) -> Expression:
    # Without jit, scans unroll and calls are inlined.
    with jax.disable_jit():
        traced = jax.make_jaxpr(function)(*map(np.zeros, sizes.values()))
    variables = [np.array([Node(name, index=j) for j in range(n)]) for name, n in sizes.items()]
    [result] = _evaluate(traced, variables)
    return result.item()


def _evaluate(traced: Any, arguments: list[np.ndarray]) -> list[np.ndarray]:
    """An array is of numbers if it is constant, and else of objects."""
    program = traced.jaxpr
    known = dict(
        zip([*program.constvars, *program.invars], [*traced.consts, *arguments], strict=True)
    )

    def read(variable: Any) -> np.ndarray:
        if isinstance(variable, Literal):
            return np.asarray(variable.val, variable.aval.dtype)  # pyright: ignore[reportAttributeAccessIssue]
        return np.asarray(known[variable])

    for step in program.eqns:
        results = _step(step.primitive, list(map(read, step.invars)), step.params)
        known |= zip(step.outvars, results, strict=True)
    return list(map(read, program.outvars))


def _step(primitive: Any, operands: list[np.ndarray], settings: dict[str, Any]) -> list[Any]:
    def bind(operands: list[np.ndarray]) -> list[np.ndarray]:
        results = primitive.bind(*operands, **settings)
        return list(map(np.asarray, results if primitive.multiple_results else [results]))

    name = primitive.name
    if name in ("jit", "custom_jvp_call", "custom_vjp_call"):
        return _evaluate(settings.get("jaxpr") or settings["call_jaxpr"], operands)
    if primitive is _KERNEL_SUM:
        return [Node("sum", tuple(operands[0].tolist()), settings["index"])]
    if all(each.dtype != object for each in operands):
        return bind(operands)
    data = operands[:1] if name in _INDEXING else operands
    if name in _MOVES and all(each.dtype != object for each in operands[len(data) :]):
        # JAX moves the entries' places, and so says where each entry goes.
        entries = np.concatenate([each.astype(object).ravel() for each in data])
        ends = np.cumsum([each.size for each in data])
        places = [
            np.arange(e - a.size, e, 1.0).reshape(a.shape) for e, a in zip(ends, data, strict=True)
        ]
        moved = bind(places + operands[len(data) :])
        return [np.asarray(entries[each.astype(int)], object) for each in moved]
    return [
        np.asarray(_compute(name, [each.astype(object) for each in operands], settings), object)
    ]


def _each(operation: str, *operands: Any) -> Any:
    return np.frompyfunc(functools.partial(apply, operation), len(operands), 1)(*operands)


def _compute(name: str, operands: list[np.ndarray], settings: dict[str, Any]) -> Any:
    first: Any = operands[0]
    if name in OPERATIONS:
        return _each(name, *operands)
    if name in _REDUCTIONS:
        combine = np.frompyfunc(functools.partial(apply, _REDUCTIONS[name]), 2, 1)
        for axis in sorted(settings["axes"], reverse=True):
            first = combine.reduce(first, axis)
        return first
    match name:
        case "select_n" if len(operands) == 3:
            return _each("where", first, operands[2], operands[1])
        case "convert_element_type" if jnp.issubdtype(settings["new_dtype"], np.floating):
            return np.frompyfunc(_as_number, 1, 1)(first)
        case "add_any":
            return _each("add", *operands)
        case "stop_gradient":
            return first
        case "square" | "integer_pow":
            power = settings.get("y", 2)
            product = functools.reduce(functools.partial(_each, "mul"), [first] * abs(power), 1.0)
            return product if power >= 0 else _each("div", 1.0, product)
        case "decay":
            return _each("exp", _each("neg", first))
        case "logistic":
            return _each("div", 1.0, _each("add", 1.0, _each("exp", _each("neg", first))))
        case "dot_general":
            return _contract(*operands, *settings["dimension_numbers"])
    raise JsurrError(
        f'The surrogate uses JAX\'s "{name}", which cannot be exported. Write it with arithmetic, '
        "jnp.where and the usual functions."
    )


def _as_number(value: Expression) -> Expression:
    operation = OPERATIONS.get(value.operation) if isinstance(value, Node) else None
    return apply("where", value, 1.0, 0.0) if operation and operation.logical else value


def _contract(left: np.ndarray, right: np.ndarray, summed: Any, batched: Any) -> Any:
    ours, theirs = (
        list(string.ascii_lowercase[: left.ndim]),
        list(string.ascii_uppercase[: right.ndim]),
    )
    for own, other in (*zip(*summed, strict=True), *zip(*batched, strict=True)):
        theirs[other] = ours[own]
    kept = [ours[axis] for axis in batched[0]] + [
        a for a in ours + theirs if (a in ours) != (a in theirs)
    ]
    return np.einsum(f"{''.join(ours)},{''.join(theirs)}->{''.join(kept)}", left, right)
