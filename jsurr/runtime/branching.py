"""Branches on a condition that is known in a plain call, and traced under ``jit`` or ``vmap``."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from jsurr.checks.values import is_traced

Result = TypeVar("Result")


def may_hold(condition: Any) -> bool:
    """False only if it is known to be. Work that it guards is then not even compiled."""
    return is_traced(condition) or bool(condition)


def either(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """``lax.cond``, but a known condition compiles one branch only."""
    if is_traced(condition):
        return jax.lax.cond(condition, if_true, if_false)
    return if_true() if condition else if_false()


def only_if(condition: Any, function: Callable[..., Any], *arguments: Any) -> Any:
    """``function(*arguments)``; or, at no cost, a result of that form that is filled with ones."""
    if condition is True:
        return function(*arguments)
    traced_once = jax.jit(lambda *given: function(*given))  # a bound method may have no hash
    return either(
        condition,
        lambda: traced_once(*arguments),
        lambda: _ones_like_result(traced_once, *arguments),
    )


def try_again(
    function: Callable[[Any], Result],
    first: Any,
    second_from: Callable[[Result], tuple[Any, Any]],
    is_better: Callable[[Result, Result], Any],
) -> Result:
    """``function(first)``, unless a second try is called for and ``is_better(second, first)``.

    ``second_from`` the first result gives whether to try, and the argument. Both tries run one
    compiled copy of ``function``.
    """
    traced_once = jax.jit(function)

    def attempt(state: tuple[Result, Any, Any], is_first: Any) -> tuple[Any, None]:
        best, wanted, argument = state

        def tried() -> Result:
            result = traced_once(argument)
            # A selection would compile a loop for every leaf.
            return jax.lax.cond(is_first | is_better(result, best), lambda: result, lambda: best)

        best = jax.lax.cond(wanted, tried, lambda: best)
        return (best, *second_from(best)), None

    start = (_ones_like_result(traced_once, first), jnp.asarray(True), first)
    return jax.lax.scan(attempt, start, jnp.array([True, False]))[0][0]


def _ones_like_result(function: Any, *arguments: Any) -> Any:
    shapes = function.eval_shape(*arguments)
    return jax.tree.map(lambda leaf: jnp.ones(leaf.shape, leaf.dtype), shapes)
