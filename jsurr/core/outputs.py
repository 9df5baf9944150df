"""The one loop over outputs. Everything that it calls is written for a single output."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
from jax.tree_util import Partial
from jaxtyping import Array

from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate
from jsurr.data.runs import Runs
from jsurr.runtime.mapping import Needs, map_items
from jsurr.runtime.own_code import holds_users_code
from jsurr.runtime.rows import row_of

Result = TypeVar("Result")


def over_outputs(
    function: Callable[..., Result],
    shape: tuple[int, ...],
    *arguments: Any,
    needs: Callable[..., Needs] | None = None,
) -> Result:
    """``function`` of each output's part of the arguments, stacked along a first axis.

    ``shape`` is () for a single output, and then nothing is stacked. With ``needs``, a function of
    the arguments, several outputs can run at once.
    """
    if not shape:
        return function(*arguments)

    def for_output(output: Any, *arguments: Any) -> Result:
        return function(*(_of_output(argument, output) for argument in arguments))

    found = None if needs is None else needs(*arguments)
    return map_items(for_output, np.arange(shape[0]), found, *arguments)


def needs_of_fit(model: Model, runs: Runs) -> Needs:
    # The user's code may make batched LAPACK calls, and two of those at once can hang.
    can_thread = not holds_users_code(model)
    return Needs(model.workspace(*runs.x.shape), can_thread, model.can_shard)


def needs_of_refits(model: Model, runs: Runs) -> Needs:
    """For an output whose folds are refitted. Those take the threads."""
    return needs_of_fit(model, runs)._replace(can_thread=False)


def _of_output(argument: Any, output: Any) -> Any:
    if isinstance(argument, Model):
        return argument
    if isinstance(argument, Runs):
        return argument.of_output(output)
    if callable(argument) and not isinstance(argument, Surrogate):
        return Partial(_column, argument, output)
    return row_of(argument, output)  # whatever was fitted has the outputs first


def _column(predict: Callable[[Array], Array], output: Any, x: Array) -> Array:
    return predict(x)[:, output]
