"""Results as text, which a terminal and a notebook both show."""

import abc
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import equinox as eqx
import jax
import numpy as np

from jsurr.checks.values import is_traced

WIDTH = 88


class Listing(NamedTuple):
    """A table. Its first column holds names, and the others figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def __str__(self) -> str:
        rows = [self.header, *self.rows]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        lines = ([name.ljust(first), *map(str.rjust, cells, widths)] for name, *cells in rows)
        return "\n".join(("  " + "   ".join(line)).rstrip() for line in lines)


def wrap(text: str, indent: str = "", hanging: str | None = None) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        break_on_hyphens=False,
        initial_indent=indent,
        subsequent_indent=hanging or indent,
    )


class Readable(eqx.Module):
    """A result whose leaves have one entry for each output. It prints in words."""

    @property
    @abc.abstractmethod
    def outputs(self) -> tuple[int, ...]:
        """() for one output, or (q,)."""

    @abc.abstractmethod
    def describe(self) -> str:
        """The text for one output."""

    def of_output(self, output: tuple[int, ...]) -> Any:
        return jax.tree.map(lambda leaf: np.asarray(leaf)[output], self)

    def __repr__(self) -> str:
        if is_traced(self) or len(self.outputs) > 1:
            return eqx.tree_pformat(self)
        if not self.outputs:
            return self.describe()
        texts = (f"Output {q}\n{self.of_output((q,)).describe()}" for q in range(*self.outputs))
        return "\n\n".join(texts)
