"""A model and its runs, made ready for a compiled fit."""

import jax

from jsurr.checks.values import is_traced
from jsurr.core.given import move_to_runs
from jsurr.core.model import Model, is_built_in
from jsurr.data.padding import pad_runs, padded_size
from jsurr.data.runs import Runs


def pad(model: Model, runs: Runs) -> tuple[Model, Runs]:
    """The model and the runs as compiled programs take them, so that equal fits share one.

    No row is added under tracing, which compiles for each size anyway, or for a user's own model.
    """
    count, dimension = runs.x.shape
    model, runs = move_to_runs(model.frozen(dimension), runs)
    if padded_size(count) == count or is_traced(model, runs) or _holds_foreign(model):
        return model, runs
    return model, pad_runs(runs, padded_size(count))


def _holds_foreign(model: Model) -> bool:
    def is_foreign(node: object) -> bool:
        return isinstance(node, Model) and not is_built_in(node)

    return any(map(is_foreign, jax.tree.leaves(model, is_leaf=is_foreign)))
