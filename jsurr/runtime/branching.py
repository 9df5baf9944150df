"""Branches on a condition that is known in a plain call, and traced under ``jit`` or ``vmap``."""

from collections.abc import Callable
from typing import Any

import jax

from jsurr.checks.values import is_traced


def may_hold(condition: Any) -> bool:
    """False only if it is known to be. Work that it guards is then not even compiled."""
    return is_traced(condition) or bool(condition)


def either(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """``lax.cond``, but a known condition compiles one branch only."""
    if is_traced(condition):
        return jax.lax.cond(condition, if_true, if_false)
    return if_true() if condition else if_false()
