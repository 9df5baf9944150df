"""Competing models, ranked by cross-validation on the same folds."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jsurr.core.cross_validation import CrossValidation, validate
from jsurr.core.display import Listing, wrap
from jsurr.core.fitting import as_models
from jsurr.core.given import move_to_runs
from jsurr.core.model import Model
from jsurr.data.arguments import as_runs


class Rank(NamedTuple):
    model: Model
    validation: CrossValidation  # its figures are NaN if the model failed


@dataclasses.dataclass(frozen=True, repr=False)
class Leaderboard:
    """It prints as a table."""

    ranks: list[Rank]  # best first, and failed models last

    @property
    def best(self) -> Model:
        return self.ranks[0].model

    def __repr__(self) -> str:
        rows = [(model.label, *cv.figures.values()) for model, cv in self.ranks]
        reasons = [(model.label, cv.diagnostics.reason()) for model, cv in self.ranks]
        failures = [wrap(f"{label} failed: {reason}.") for label, reason in reasons if reason]
        header = ("model", *self.ranks[0].validation.figures)
        return "\n".join([str(Listing(header, rows[: len(rows) - len(failures)])), *failures])


def ranked(models: Sequence[Model], validations: Sequence[CrossValidation]) -> np.ndarray:
    """Their places, best first. At least one must have succeeded."""
    order = np.argsort([each.rmse for each in validations], kind="stable")
    if math.isnan(validations[order[0]].rmse):
        validations[0].diagnostics.raise_failure(f"Every model, from {models[0].label} on,")
    return order


def leaderboard(
    models: Sequence[Model],
    x: Any,
    y: Any,
    weights: Any = None,
    *,
    folds: int | None = None,
    groups: Any = None,
) -> Any:
    """Cross-validate every model. For ``y`` of shape (n, q), a list of q leaderboards.

    Examples:
        >>> import jsurr as js
        >>> models = [js.ResponseSurface(degree) for degree in (0, 1, 5)]
        >>> leaderboard(models, [0, 1, 2, 3], [0, 2, 4, 7]).best.label
        'ResponseSurface (degree 1)'
    """
    models, runs = as_models("leaderboard", models), as_runs(x, y, weights, models, groups)
    moved = [move_to_runs(model, runs) for model in models]

    def board(output: int) -> Leaderboard:
        results = [validate(model, own.of_output(output), folds) for model, own in moved]
        results = jax.device_get(results)
        return Leaderboard([Rank(models[i], results[i]) for i in ranked(models, results)])

    return board(0) if runs.y.ndim == 1 else [board(output) for output in range(runs.y.shape[1])]
