"""Steps that bring the JSON tree of an older ``.jsurr`` file up to today's format.

A new field needs no step if its default means what older files meant. A field that is renamed,
moved or removed does. Each step is frozen once its version is released.
"""

from collections.abc import Callable
from typing import Any

Node = dict[str, Any]  # an array or an object

# For each type's tag, its fields' names in version 1 and in version 2.
_RENAMED_IN_2 = {
    "evidence": {"levels": "grid"},
    "fitted_output": {"evidence": "validated"},
    "interacting_kernel": {"bends": "strengths"},
    "intervals": {"levels": "grid"},
    "warped": {"bend": "strength", "process": "base"},
}


def _to_version_2(node: Node) -> Node:
    """An array names its entry and its type, a kernel is an object, and fields are renamed."""
    if "array" in node:
        return node | {"array": f"{node['array']}.f64", "dtype": "float64"}
    names = _RENAMED_IN_2.get(node["type"], {})
    fields = {names.get(name, name): each for name, each in node["fields"].items()}
    if node["type"].endswith("_kernel"):
        family = "factor" if node["type"] == "product_kernel" else "radial"
        fields["shape"] = {"type": f"{fields.pop('name')}_{family}", "fields": {}}
    return node | {"fields": fields}


# From each version to the next.
STEPS: dict[int, Callable[[Node], Node]] = {1: _to_version_2}
FORMAT_VERSION = max(STEPS) + 1


def migrated(tree: Any, version: int) -> Any:
    for old in range(version, FORMAT_VERSION):
        tree = _rewritten(tree, STEPS[old])
    return tree


def _rewritten(node: Any, step: Callable[[Node], Node]) -> Any:
    """An object's fields are rewritten before the object."""
    if isinstance(node, list):
        return [_rewritten(each, step) for each in node]
    if not isinstance(node, dict):
        return node
    if "fields" in node:
        fields = {name: _rewritten(each, step) for name, each in node["fields"].items()}
        node = node | {"fields": fields}
    return step(node)
