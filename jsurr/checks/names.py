"""The names of the inputs, and points that carry names: a DataFrame, a Series or a dict."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax

from jsurr.checks.values import as_floats
from jsurr.errors import JsurrError
from jsurr.trees import by_structure, with_fields


class Named(eqx.Module):
    """Something that takes points. Compiled programs never see its names, so all share them."""

    input_names: tuple[str, ...] = eqx.field(static=True, default=(), kw_only=True)  # if known


def _has_names(node: Any) -> bool:
    return isinstance(node, Named) and bool(node.input_names)


def without_names(tree: Any) -> Any:
    def strip(node: Any) -> Any:
        return without_names(with_fields(node, input_names=())) if _has_names(node) else node

    return jax.tree.map(strip, tree, is_leaf=_has_names)


@by_structure
def names_within(tree: Any) -> tuple[tuple[str, ...], ...]:
    nodes = jax.tree.leaves(tree, is_leaf=_has_names)
    return tuple(node.input_names for node in nodes if _has_names(node))


def column_names(x: Any) -> tuple[str, ...]:
    """Those of a DataFrame. An array has none."""
    return tuple(map(str, getattr(x, "columns", ())))


def in_order(x: Any, names: Sequence[str]) -> Any:
    """Points with their columns in the order of ``names``, and without any others.

    Points that carry none of these names go by position, as an array does.
    """
    labels = _labels(x, len(names)) if names else []
    given = list(map(str, labels))
    if not isinstance(x, Mapping) and (given == list(names) or _unrelated(given, names)):
        return x
    for name in names:
        if given.count(name) != 1:
            raise JsurrError(
                f'x has {given.count(name) or "no"} columns named "{name}". Give one for each of '
                f"{', '.join(names)}; or a bare array, with the columns in that order."
            )
    columns = as_floats("x", [x[labels[given.index(name)]] for name in names])
    return columns.transpose(*range(1, columns.ndim), 0)


def require_one_order(orders: Mapping[str, Sequence[Sequence[str]]]) -> None:
    """No name may stand in two places. ``orders`` holds lists of names, by whose they are."""
    owned = [(owner, names) for owner, lists in orders.items() for names in lists]
    for (owner, names), (other_owner, others) in itertools.combinations(owned, 2):
        if len(names) == len(others) and _moved(names, others):
            raise JsurrError(
                f"{owner} are in the order {', '.join(names)}, and {other_owner} in the order "
                f"{', '.join(others)}. Use one order for both."
            )


def _labels(x: Any, dimension: int) -> list[Any]:
    if hasattr(x, "columns"):
        return list(x.columns)
    # For a single input, a Series is a column, and its labels are those of the rows.
    if isinstance(x, Mapping) or (hasattr(x, "keys") and dimension > 1):
        return list(x.keys())
    return []


def _loosely(name: str) -> str:
    return name.strip().casefold()


def _unrelated(names: Sequence[str], others: Sequence[str]) -> bool:
    return set(map(_loosely, names)).isdisjoint(map(_loosely, others))


def _moved(names: Sequence[str], others: Sequence[str]) -> bool:
    differing = [(one, other) for one, other in zip(names, others, strict=True) if one != other]
    return any(
        one in others or (_loosely(one) != _loosely(other) and not _unrelated([one], others))
        for one, other in differing
    )
