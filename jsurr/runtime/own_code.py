"""Telling jsurr's code from the user's, which may change unseen or break jsurr's assumptions."""

import io
import pickle
from types import FunctionType
from typing import Any

import jax

from jsurr.trees import by_structure

_OWN_PACKAGES = ("jsurr", "jax", "jaxlib", "equinox", "builtins")


def is_users_code(thing: Any) -> bool:
    """For a function, a class or an instance, but not for what it holds."""
    module = getattr(thing, "__module__", None) or type(thing).__module__
    package = module.partition(".")[0]
    made_by_exec = isinstance(thing, FunctionType) and package == "builtins"
    return made_by_exec or package not in _OWN_PACKAGES


class _Describer(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        if is_users_code(obj):
            raise pickle.PicklingError
        return NotImplemented


def fingerprint(structure: Any) -> bytes | None:
    """Bytes that only equal structures share. None if it holds any of the user's own code."""
    describer = _Describer(found := io.BytesIO())
    describer.fast = True  # a memo would depend on which objects happen to be shared
    try:
        describer.dump(structure)
    except (pickle.PicklingError, AttributeError, TypeError, ValueError, RecursionError):
        return None
    return found.getvalue()


@by_structure
def holds_users_code(tree: Any) -> bool:
    return fingerprint(jax.tree.structure(tree)) is None
