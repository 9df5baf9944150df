"""A model and its runs, made ready for a compiled fit."""

import jax

from jsurr.checks.values import is_traced
from jsurr.core.given import ModelOfRuns, move_to_runs
from jsurr.core.model import Fitted, Model
from jsurr.data.padding import pad_runs, padded_size
from jsurr.data.runs import Runs
from jsurr.runtime.own_code import holds_users_code, is_users_code


def pad(model: Model[Fitted], runs: Runs) -> tuple[Model[Fitted], Runs]:
    """The model and the runs as compiled programs take them, so that equal fits share one.

    No row is added under tracing, which compiles for each size anyway, or for a user's own model.
    """
    count, dimension = runs.x.shape
    takes_padding = True
    if holds_users_code(model):
        model, takes_padding = model.frozen(dimension), not _holds_users_model(model)
    model, runs = move_to_runs(model, runs)
    if padded_size(count) != count and takes_padding and not is_traced(model, runs):
        runs = pad_runs(runs, padded_size(count))
    if takes_padding and isinstance(model, ModelOfRuns):
        model = model.suited_to(runs)
    return model, runs


def _holds_users_model(model: Model) -> bool:
    def is_users_model(node: object) -> bool:
        return isinstance(node, Model) and is_users_code(node)

    return any(map(is_users_model, jax.tree.leaves(model, is_leaf=is_users_model)))
