"""Competing models, ranked by cross-validation on the same folds."""

import dataclasses
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from jsurr.core.arguments import as_runs
from jsurr.core.cross_validation import CrossValidation, validate
from jsurr.core.fitting import as_models
from jsurr.core.folds import Folds
from jsurr.core.model import Model
from jsurr.core.per_run import for_output


class Rank(NamedTuple):
    model: Model
    validation: CrossValidation  # its figures are NaN if the model failed


@dataclasses.dataclass(frozen=True, repr=False)
class Leaderboard:
    """It prints as a table."""

    ranks: list[Rank]  # best first, and failed models last

    @classmethod
    def of(cls, models: Sequence[Model], validations: Sequence[CrossValidation]) -> "Leaderboard":
        order = np.argsort([each.rmse for each in validations], kind="stable")
        if math.isnan(validations[order[0]].rmse):
            validations[0].diagnostics.raise_failure(f"Every model, from {models[0].label} on,")
        return cls([Rank(models[i], validations[i]) for i in order])

    @property
    def best(self) -> Model:
        return self.ranks[0].model

    def __repr__(self) -> str:
        width = max(5, *(len(rank.model.label) for rank in self.ranks))
        titles = ("RMSE", "R2", "tail RMSE", "tail bias", "coverage")
        lines = ["model".ljust(width) + "".join(f"{title:>11}" for title in titles)]
        for model, cv in self.ranks:
            coverage = "-" if cv.coverage is None else f"{cv.coverage:.0%}"
            figures = f"{cv.rmse:11.4g}{cv.r2:11.4f}{cv.tail_rmse:11.4g}{cv.tail_bias:11.3g}"
            reason = cv.diagnostics.reason()
            result = f"  failed: {reason}" if reason else f"{figures}{coverage:>11}"
            lines.append(model.label.ljust(width) + result)
        return "\n".join(lines)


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

    >>> import jsurr as js
    >>> models = [js.ResponseSurface(degree) for degree in (0, 1, 5)]
    >>> leaderboard(models, [0, 1, 2, 3], [0, 2, 4, 7]).best.label
    'ResponseSurface (degree 1)'
    """
    models, runs = as_models("leaderboard", models), as_runs(x, y, weights)
    plan, columns = Folds.of(len(runs.x), folds, groups), runs.y.reshape(len(runs.y), -1).T

    def board(output: int) -> Leaderboard:
        own = runs._replace(y=columns[output])
        results = [validate(for_output(m, output, len(columns)), own, plan) for m in models]
        return Leaderboard.of(models, jax.device_get(results))

    return board(0) if runs.y.ndim == 1 else [board(output) for output in range(len(columns))]
