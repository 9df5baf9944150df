"""A polynomial surrogate, multiplied out in the user's own variables."""

import itertools
import json
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from jsurr.codegen.expressions import Expression, Node, in_order
from jsurr.codegen.source import Names
from jsurr.codegen.tracing import trace
from jsurr.core.surrogate import Surrogate
from jsurr.errors import JsurrError

# Where an input's mean is over this many standard deviations, its raw powers would cancel.
FAR_FROM_ZERO = 3.0
# A term that is this small beside the largest, at a typical point, is rounding.
ROUNDING = 1e-14

# A factor is (input, level), with a level of -1 for a quantity. A term lists its factors in order.
Terms = dict[tuple[tuple[int, int], ...], float]


class _Variable(NamedTuple):
    """``(x - centre) / scale``, which is about ``size`` at a typical point."""

    centre: float = 0.0
    scale: float = 1.0
    size: float = 1.0


def as_formulas(surrogates: Sequence[Surrogate], names: Names) -> str:
    pairs = zip(surrogates, names.outputs, strict=True)
    return "\n".join(_formula(trace(surrogate, []), name, names) for surrogate, name in pairs)


def _quoted(name: str) -> str:
    return name if name.isidentifier() else json.dumps(name, ensure_ascii=False)


def _signed(value: float, digits: int) -> str:
    return f"{'-' if value < 0 else '+'} {abs(value):.{digits}g}"


def _formula(result: Expression, output: str, names: Names) -> str:
    result, logarithmic = _unwrapped(result)
    variables = _variables(result)
    terms = _multiply_out(result, variables)
    sizes = {
        term: abs(value) * math.prod(variables[j].size for j, level in term if level < 0)
        for term, value in terms.items()
    }
    kept = [term for term in terms if term and sizes[term] > ROUNDING * max(sizes.values())]
    letter = "z" + "_" * max(len(name) for name in ["", *names.inputs, output] if name[:1] in "z")

    def factor(j: int, level: int) -> str:
        if level >= 0:
            shown = (
                json.dumps(names.levels[j][level], ensure_ascii=False) if names.levels[j] else level
            )
            return f"({_quoted(names.inputs[j])} == {shown})"
        return f"{letter}{j + 1}" if variables[j].centre else _quoted(names.inputs[j])

    # The constant may dwarf the other terms, and then needs more digits.
    constant, varying = terms.get((), 0.0), sum(sizes[term] for term in kept)
    lines = [f"{constant:.{15 if abs(constant) > 10 * varying else 12}g}"]
    for term in sorted(kept, key=lambda term: (len(term), term)):
        powers = [(factor(*each), len(list(same))) for each, same in itertools.groupby(term)]
        factors = "".join(f" * {name}" + f"^{power}" * (power > 1) for name, power in powers)
        lines.append(f"    {_signed(terms[term], 12)}{factors}")
    legend = [
        f"{factor(j, -1)} = ({_quoted(names.inputs[j])} {_signed(-own.centre, 15)}) / {own.scale:g}"
        for j, own in sorted(variables.items())
        if own.centre and any((j, -1) in term for term in kept)
    ]
    body = "\n".join(lines)
    return "\n".join(
        [*legend, f"{_quoted(output)} = " + (f"exp({body})" if logarithmic else body), ""]
    )


def _unwrapped(result: Expression) -> tuple[Expression, bool]:
    """What lies under a category's check of its level, and whether that is a logarithm."""
    match result:
        case Node("where", (_, value, float(otherwise))) if math.isnan(otherwise):
            return _unwrapped(value)
        case Node("exp", (value,)):
            return _unwrapped(value)[0], True
    return result, False


def _variables(result: Expression) -> defaultdict[int, _Variable]:
    """From the model's own ``(x - mean) * (1 / std)``, rounded to be read."""
    found = defaultdict(_Variable)
    for node in in_order([result]):
        match node:
            case Node("mul", (Node("sub", (Node("x", index=j), float(mean))), float(inverse))):
                std = 1 / abs(inverse)
                found[j] = _Variable(size=max(abs(mean), std))
                if abs(mean) > FAR_FROM_ZERO * std:
                    places = 1 - math.floor(math.log10(std))
                    found[j] = _Variable(round(mean, places), round(std, places))
    return found


def _multiply_out(result: Expression, variables: defaultdict[int, _Variable]) -> Terms:
    known: dict[Node, Terms] = {}

    def terms(value: Expression) -> Terms:
        return known[value] if isinstance(value, Node) else {(): value}

    def total(*parts: tuple[Terms, Terms]) -> Terms:
        """The sum of the pairs' products."""
        found = defaultdict(float)
        for left, right in parts:
            for (one, a), (other, b) in itertools.product(left.items(), right.items()):
                found[tuple(sorted(one + other))] += a * b
        return found

    for node in in_order([result]):
        match node:
            case Node("x", index=j):
                known[node] = {(): variables[j].centre, ((j, -1),): variables[j].scale}
            case Node("eq", (Node("x", index=j), float(level))):
                known[node] = {((j, int(level)),): 1.0}
            case Node("where", (Node("eq") as indicator, 1.0, 0.0)):
                known[node] = known[indicator]
            case Node("add" | "sub", (left, right)):
                sign = 1.0 if node.operation == "add" else -1.0
                known[node] = total((terms(left), {(): 1.0}), (terms(right), {(): sign}))
            case Node("mul", (left, right)):
                known[node] = total((terms(left), terms(right)))
            case Node("div", (left, float(right))):
                known[node] = total((terms(left), {(): 1 / right}))
            case Node("neg", (only,)):
                known[node] = total((terms(only), {(): -1.0}))
            case _:
                raise JsurrError(
                    "Only a polynomial has a short formula. Export to python or c, or fit with "
                    "--model pce, linear, quadratic or cubic."
                )
    return terms(result)
