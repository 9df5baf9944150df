"""Expressions as a Python module or a C file."""

import math
import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from jsurr.codegen.expressions import ATOM, LOOSE, OPERATIONS, SIGN, Expression, Node, in_order
from jsurr.codegen.templating import templates_of
from jsurr.codegen.tracing import trace, trace_loop
from jsurr.core.surrogate import Surrogate

# A longer expression gets a line of its own.
LONGEST_INLINED = 48
_SPELLINGS = {
    "python": {"inf": "np.inf", "nan": "np.nan", "sum": "_sum_{}([{}])"},
    "c": {"inf": "INFINITY", "nan": "NAN", "sum": "sum_{}((const double[]){{{}}})"},
}


class Names(NamedTuple):
    inputs: Sequence[str]
    outputs: Sequence[str]
    levels: Sequence[Sequence[str]]  # for each input


class _Code(NamedTuple):
    text: str
    binding: int

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


class Body(NamedTuple):
    steps: list[tuple[str, str, bool]]  # a variable, its value, and whether that is true or false
    result: str


def as_source(surrogates: Sequence[Surrogate], names: Names, language: str, prefix: str) -> str:
    """Users' names appear in string literals alone, with every unusual character escaped."""
    sums = []
    results = [trace(each, sums) for each in surrogates]
    used = sorted({node.index for node in in_order(results) if node.operation == "sum"})
    loops = {index: trace_loop(sums[index]) for index in used}
    expressions = [*results, *(loop.term for loop in loops.values())]
    templates = templates_of("jsurr.codegen")
    templates.filters |= {"python": ascii, "c": _c_string, "numbers": _numbers}
    return templates.get_template(f"{language}.jinja").render(
        names=names,
        prefix=prefix,
        operations={node.operation for node in in_order(expressions)},
        outputs=[_body(result, language) for result in results],
        loops=[(i, _body(term, language), table.tolist()) for i, (term, table) in loops.items()],
    )


def _numbers(values: Sequence[float]) -> str:
    return textwrap.fill(
        ", ".join(map(repr, values)), 92, subsequent_indent=" " * 5, break_on_hyphens=False
    )


def _c_string(text: str) -> str:
    # A backslash, a quote or a trigraph could end the string. Octal escapes have a fixed length.
    plain = frozenset(range(32, 127)) - frozenset(b'\\"?*')
    return '"' + "".join(chr(b) if b in plain else f"\\{b:03o}" for b in text.encode()) + '"'


def _body(result: Expression, language: str) -> Body:
    nodes, spelt, steps = in_order([result]), _SPELLINGS[language], []
    uses = Counter(argument for node in nodes for argument in node.arguments)
    written: dict[Node, _Code] = {}

    def code(value: Expression) -> _Code:
        if isinstance(value, Node):
            return written[value]
        text = repr(float(abs(value))) if math.isfinite(value) else spelt[str(abs(value))]
        return _Code(f"-{text}", SIGN) if value < 0 else _Code(text, ATOM)

    for node in nodes:
        arguments, operation = list(map(code, node.arguments)), OPERATIONS.get(node.operation)
        if operation is not None:
            # Brackets on the right keep the order of the sums, and so their rounding.
            needs = {ATOM: [LOOSE] * 3, LOOSE: [LOOSE + 1] * 2, SIGN: [ATOM]}.get(
                operation.binding, [operation.binding, operation.binding + 1]
            )
            texts = map(_Code.within, arguments, needs)
            written[node] = _Code(getattr(operation, language).format(*texts), operation.binding)
        elif node.operation == "sum":
            listed = ", ".join(each.text for each in arguments)
            written[node] = _Code(spelt["sum"].format(node.index, listed), ATOM)
        else:
            written[node] = _Code(f"{node.operation}[{node.index}]", ATOM)
        if arguments and (uses[node] > 1 or len(written[node].text) > LONGEST_INLINED):
            steps.append(
                (f"t{len(steps)}", written[node].text, bool(operation and operation.logical))
            )
            written[node] = _Code(steps[-1][0], ATOM)
    return Body(steps, code(result).text)
