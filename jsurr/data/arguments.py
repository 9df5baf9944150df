"""The one shape rule, and the checks of runs and of points to predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jsurr.checks.names import column_names, in_order, names_within, require_one_order
from jsurr.checks.precision import require_x64
from jsurr.checks.values import Numbers, as_floats, as_weights, is_traced, reject_entries
from jsurr.data.folds import as_groups
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.joint import inputs_within

# At both of these, x alone would take 8 GB.
MAX_RUNS, MAX_INPUTS = 10**6, 1000


def as_runs(x: Any, y: Any, weights: Any, settings: Any = None, groups: Any = None) -> Runs:
    """``settings`` is whatever may hold the ``Inputs`` or the surrogates that x follows."""
    require_x64()
    fitted = names_within(settings)
    inputs = [each.names for each in inputs_within(settings)]
    # The runs of a new fit are never reordered: its settings, such as gradients, go by position.
    given = [] if fitted else [column_names(x)]
    require_one_order(
        {"x's columns": given, "the surrogate's inputs": fitted, "the inputs": inputs}
    )
    x = in_order(x, fitted[0]) if fitted else x
    x, y = as_floats("x", x), as_floats("y", y)
    for name, values, columns in (("x", x, "inputs"), ("y", y, "outputs")):
        if values.ndim not in (1, 2) or values.size == 0:
            raise JsurrError(f"{name} has shape {values.shape}. Give (runs,) or (runs, {columns}).")
    if len(x) != len(y):
        raise JsurrError(f"x has {len(x)} rows and y has {len(y)}. Give one row for each run.")
    x = x.reshape(len(x), -1)
    if len(x) > MAX_RUNS or x.shape[1] > MAX_INPUTS:
        raise JsurrError(
            f"x has shape {x.shape}, and the limit is {MAX_RUNS:,} runs of {MAX_INPUTS:,} inputs. "
            "Give one row for each run, and keep a subset of the runs or of the inputs."
        )
    weights = as_weights(weights, len(x))
    if not is_traced(x, weights):
        bad = ~np.isfinite(x) & (weights > 0)[:, None]
        reject_entries("x", x, bad, "Remove that run, or give it the weight 0.")
    if not is_traced(y, weights):
        bad = (np.isinf(y).T & (weights > 0)).T
        reject_entries("y", y, bad, "Use NaN to mark a run that failed.")
    return Runs(x, y, weights, as_groups(groups, len(x)))


def input_names(x: Any, dimension: int, settings: Any) -> tuple[str, ...]:
    """A DataFrame's own, or else those of the ``Inputs`` in ``settings``. Otherwise, none."""
    inputs = [each.names for each in inputs_within(settings) if len(each) == dimension]
    titled = any(isinstance(label, str) for label in getattr(x, "columns", ()))
    return inputs[0] if inputs and not titled else column_names(x)


def as_points(x: Any, dimension: int, names: Sequence[str] = ()) -> Numbers:
    """Points of shape (m, d), or one of shape (d,). With one input, (m,) is m points."""
    require_x64()
    x = as_floats("x", in_order(x, names))
    if dimension == 1 and x.ndim < 2 and x.shape != (1,):
        x = x[..., None]
    if x.ndim not in (1, 2):
        raise JsurrError(f"x has shape {x.shape}. Give (points, {dimension}) or ({dimension},).")
    if x.shape[-1] != dimension:
        raise JsurrError(
            f"x has {x.shape[-1]} columns, but the surrogate was fitted on {dimension} inputs."
        )
    if not is_traced(x):
        rows = np.atleast_2d(x)
        reject_entries("x", rows, ~np.isfinite(rows), "Predict at finite points only.")
    return x
