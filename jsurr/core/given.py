"""Noise and gradients, which a user gives to a model, and which belong to the runs.

They move to the runs before a fit, so that they follow their rows through padding and folds.
"""

from typing import Any, Self

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsurr.checks.values import Numbers, as_entries, is_traced
from jsurr.core.model import Fitted, Model
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.runtime.own_code import is_users_code
from jsurr.trees import map_inner, with_fields


class InRuns(eqx.Module):
    """It stands in a model for the entry of the runs that was moved from there."""

    place: int = eqx.field(static=True)


class ModelOfRuns(Model[Fitted]):
    """A model that needs more of the runs than ``train`` gets, or that hands them to another."""

    def train(self, x: Array, y: Array, weights: Array) -> Fitted:
        model, runs = move_to_runs(self, Runs(x, y, weights))
        return model.fit_runs(runs)

    def suited_to(self, runs: Runs) -> Self:
        """The model without what these runs rule out, so that less is compiled."""
        return map_inner(lambda inner: inner.suited_to(runs), self, ModelOfRuns)


def as_gradients(gradients: Any) -> Numbers:
    wanted = "finite, or NaN where unknown"
    return as_entries("gradients", gradients, lambda each: ~np.isinf(each), wanted)


def noise_of(runs: Runs, given: InRuns | None) -> Array | None:
    return None if given is None else runs.noise_stds[given.place]


def gradients_of(runs: Runs, given: InRuns | None) -> Array | None:
    if given is None:
        return None
    if (found := runs.gradients[given.place]).shape != runs.x.shape:
        raise JsurrError(
            f"gradients has {found.shape[1]} for each run. For this x, give {runs.x.shape}."
        )
    return found


def move_to_runs(model: Model[Fitted], runs: Runs) -> tuple[Model[Fitted], Runs]:
    """A wrapper of the user's own gets no ``Runs``, so the models in it keep what they hold."""
    entries = {"noise_std": list(runs.noise_stds), "gradients": list(runs.gradients)}
    shaped = {"noise_std": _shaped_noise, "gradients": _shaped_gradients}

    def moved(part: Model[Any]) -> Model[Any]:
        if not isinstance(part, ModelOfRuns) or is_users_code(part):
            return part
        part = map_inner(moved, part, Model)
        for name, own in entries.items():
            if isinstance(values := getattr(part, name, None), Numbers):
                own.append(shaped[name](values, runs.y.shape))
                part = with_fields(part, **{name: InRuns(len(own) - 1)})
        return part

    model = moved(model)
    return model, runs._replace(
        noise_stds=tuple(entries["noise_std"]), gradients=tuple(entries["gradients"])
    )


def _shaped_noise(values: Any, shape: tuple[int, ...]) -> Any:
    """One value, one for each run, or one for each run and output."""
    runs, outputs = shape[0], int(np.prod(shape[1:]))
    if values.shape not in ((), (runs,), (runs, outputs)):
        raise JsurrError(
            f"noise_std has shape {values.shape}. Give {(runs,)} or {(runs, outputs)}."
        )
    xp = jnp if is_traced(values) else np
    by_run = values.reshape(runs if values.ndim else 1, -1)
    return xp.broadcast_to(by_run, (runs, outputs)).reshape(shape)


def _shaped_gradients(values: Any, shape: tuple[int, ...]) -> Any:
    """The axis of a single output or input may be left out."""
    runs, outputs = shape[0], int(np.prod(shape[1:]))
    leading = (runs, outputs) if values.ndim > 2 or outputs > 1 else (runs,)
    if values.shape[: len(leading)] != leading or not 2 * (outputs > 1) < values.ndim <= 3:
        wanted = f"runs, {outputs}" if outputs > 1 else "runs"
        raise JsurrError(
            f"gradients has shape {values.shape}. For this y, give ({wanted}, inputs)."
        )
    return values.reshape(*shape, -1)
