"""Scalar expressions, in which whatever is constant has been worked out."""

import dataclasses
import itertools
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

_serials = itertools.count()
# How tightly an operation binds. Python and C agree on these, once comparisons are bracketed.
LOOSE, SUM, PRODUCT, SIGN, ATOM = range(5)


class Operation(NamedTuple):
    compute: Callable[..., Any]
    python: str
    c: str
    binding: int = ATOM
    logical: bool = False


def _infix(compute: Callable[..., Any], sign: str, binding: int = LOOSE) -> Operation:
    return Operation(compute, f"{{}} {sign} {{}}", f"{{}} {sign} {{}}", binding, binding == LOOSE)


def _call(compute: np.ufunc, c: str) -> Operation:
    arguments = ", ".join(["{}"] * compute.nin)
    return Operation(compute, f"np.{compute.__name__}({arguments})", f"{c}({arguments})")


_SAME_NAME = ("exp", "expm1", "log", "log1p", "sqrt", "cbrt", "sin", "cos", "tan", "tanh", "floor")
# By the names of JAX's primitives.
OPERATIONS = {
    "add": _infix(np.add, "+", SUM),
    "sub": _infix(np.subtract, "-", SUM),
    "mul": _infix(np.multiply, "*", PRODUCT),
    "div": _infix(np.divide, "/", PRODUCT),
    "lt": _infix(np.less, "<"),
    "le": _infix(np.less_equal, "<="),
    "gt": _infix(np.greater, ">"),
    "ge": _infix(np.greater_equal, ">="),
    "eq": _infix(np.equal, "=="),
    "ne": _infix(np.not_equal, "!="),
    "and": _infix(np.logical_and, "&"),
    "or": _infix(np.logical_or, "|"),
    "not": Operation(np.logical_not, "~{}", "!{}", LOOSE, logical=True),
    "neg": Operation(np.negative, "-{}", "-{}", SIGN),
    "where": Operation(np.where, "np.where({}, {}, {})", "({} ? {} : {})"),
    "abs": _call(np.fabs, "fabs"),
    # C's fmax and fmin would turn NaN into a number, so the C template defines these two.
    "max": _call(np.maximum, "maximum"),
    "min": _call(np.minimum, "minimum"),
    "pow": _call(np.power, "pow"),
    "atan": _call(np.arctan, "atan"),
    **{name: _call(getattr(np, name), name) for name in _SAME_NAME},
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Node:
    """An operation; or "x", "z" or "c" with an index; or "sum" with a kernel sum's index."""

    operation: str
    arguments: tuple["Node | float", ...] = ()
    index: int = 0
    serial: int = dataclasses.field(default_factory=_serials.__next__)

    def __add__(self, other: Any) -> Any:
        return apply("add", self, other)

    def __radd__(self, other: Any) -> Any:
        return apply("add", other, self)

    def __mul__(self, other: Any) -> Any:
        return apply("mul", self, other)

    def __rmul__(self, other: Any) -> Any:
        return apply("mul", other, self)


Expression = Node | float
_NEUTRAL = {"add": 0, "sub": 0, "mul": 1, "div": 1, "and": 1, "or": 0}
_ABSORBING = {"mul": 0, "and": 0, "or": 1}


def apply(operation: str, *arguments: Expression) -> Expression:
    """Terms and members of weight 0 vanish here."""
    first, last = arguments[0], arguments[-1]
    if not any(isinstance(each, Node) for each in arguments):
        with np.errstate(all="ignore"):
            return float(OPERATIONS[operation].compute(*arguments))
    if operation == "where" and not isinstance(first, Node):
        return arguments[1] if first else last
    if operation in _ABSORBING and _ABSORBING[operation] in arguments:
        return float(_ABSORBING[operation])
    if operation in _NEUTRAL and last == _NEUTRAL[operation]:
        return first
    if operation in ("add", "mul", "and", "or") and first == _NEUTRAL[operation]:
        return last
    return Node(
        operation, tuple(each if isinstance(each, Node) else float(each) for each in arguments)
    )


def in_order(results: Iterable[Expression]) -> list[Node]:
    """The nodes that the results need, each after its arguments."""
    found, waiting = set(), list(results)
    while waiting:
        if isinstance(node := waiting.pop(), Node) and node not in found:
            found.add(node)
            waiting += node.arguments
    return sorted(found, key=lambda node: node.serial)
