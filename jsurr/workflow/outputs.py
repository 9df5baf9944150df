"""All that is fitted for one output of a project."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from jsurr.analysis.study import Progress, Study, require_enough_runs, study
from jsurr.bounds.failed_runs import FailureSurrogate, fit_failures
from jsurr.bounds.risk_bound import fit_and_test
from jsurr.bounds.validated_fit import ValidatedFit
from jsurr.checks.spelling import find_name
from jsurr.conservative.certificate import certify
from jsurr.conservative.model import Conservative
from jsurr.core.fitting import as_model, fit_checked
from jsurr.core.model import Model
from jsurr.core.padding import pad
from jsurr.core.surrogate import Surrogate
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs
from jsurr.io.named_runs import NamedRuns
from jsurr.io.output_range import OutputRange
from jsurr.models.ensemble.auto import Auto
from jsurr.models.gp.kriging import Kriging
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.models.polynomial.sparse_pce import SparsePCE
from jsurr.models.rbf import RBF
from jsurr.models.wrappers.categories import WithCategories, indicators
from jsurr.models.wrappers.in_range import InRange
from jsurr.models.wrappers.log_output import LogOutput
from jsurr.risk.names import parse_criterion
from jsurr.risk.orders import FSD
from jsurr.runtime.mapping import reporting
from jsurr.workflow.settings import Settings

MODELS: dict[str, Callable[[Inputs | None], Model]] = {
    "auto": Auto,
    "kriging": lambda inputs: Kriging(),
    "rbf": lambda inputs: RBF("cubic"),
    "pce": SparsePCE,
    "linear": lambda inputs: ResponseSurface(1),
    "quadratic": lambda inputs: ResponseSurface(2),
    "cubic": lambda inputs: ResponseSurface(3),
}


@dataclasses.dataclass(frozen=True)
class ConservativeFit:
    model: str
    criterion: str  # as typed, such as "avar:0.9"
    surrogate: Surrogate
    margin: float  # of the certificate, which holds if this is at least 0
    bias: float  # the mean of prediction minus y, on the runs
    rmse: float  # on the runs


@dataclasses.dataclass(frozen=True)
class FittedOutput:
    model: str
    validated: ValidatedFit
    study: Study | None  # None if the model was named
    conservative: ConservativeFit | None
    runs: int  # the validated fit has padding after these
    errors_within: np.ndarray | None  # if there are families: each run's, given the rest of its own
    scores_within: np.ndarray | None = None

    @property
    def errors(self) -> np.ndarray:
        """y minus its held-out prediction; NaN for a failed run or a pasted copy."""
        return _where_tested(self.validated, self.validated.errors, self.runs)

    @property
    def scores(self) -> np.ndarray:
        """The errors' sizes in standard deviations, for a model that has a variance."""
        return _where_tested(self.validated, self.validated.scores, self.runs)

    @property
    def failures(self) -> FailureSurrogate | None:
        """The chance that a run gives no result. None if no run failed."""
        return self.validated.failures

    @property
    def rmse(self) -> float:
        return _root_mean_square(self.errors)

    @property
    def rmse_within(self) -> float | None:
        return None if self.errors_within is None else _root_mean_square(self.errors_within)

    @property
    def folds(self) -> int | None:
        """None is leave-one-out."""
        folds = np.asarray(self.validated.folds)[np.asarray(self.validated.tested)]
        return None if len(set(folds)) == len(folds) else len(set(folds))


def named_groups(runs: NamedRuns, settings: Settings) -> np.ndarray | None:
    """The labels of the draws that the user named. Families that were only found are not these."""
    if [name.casefold() for name in settings.groups] == ["none"]:
        return np.arange(len(runs.x))
    return np.asarray(runs.groups) if settings.groups else None


def _where_tested(validated: ValidatedFit, values: Any, runs: int) -> np.ndarray:
    return np.where(np.asarray(validated.tested), values, np.nan)[:runs]


def _root_mean_square(errors: np.ndarray) -> float:
    return float(np.sqrt(np.nanmean(np.square(errors))))


def level_counts(runs: NamedRuns) -> tuple[int, ...]:
    return tuple(map(len, runs.levels))


def choose_model(model: str | Model | None, runs: NamedRuns, stated: OutputRange) -> Model:
    """For one output, with the range and the scale that the problem states for it."""
    if model is None or isinstance(model, str):
        build = [*MODELS.values()][find_name(model or "auto", [*MODELS], "--model", "model")]
        inputs = None if any(runs.levels) else runs.inputs
        if build is Auto:
            log = None if stated.scale is None else stated.is_log
            return Auto(inputs, low=stated.minimum, high=stated.maximum, log=log)
        model = build(inputs)
    model = as_model(model)
    if stated.is_log and not isinstance(model, LogOutput):
        model = LogOutput(model)
    return (
        model if (stated.minimum, stated.maximum) == (None, None) else InRange(model, *stated.ends)
    )


def _conservative_in_range(safe: Conservative, stated: OutputRange) -> Model:
    """A cut at the bad end keeps the order of the quantiles, but could lower a tail's average."""
    low, high = stated.ends
    if not isinstance(safe.criterion, FSD):
        low, high = (low, math.inf) if safe.criterion.tail == "upper" else (-math.inf, high)
    return safe if math.isinf(low) and math.isinf(high) else InRange(safe, low, high)


def check_output(runs: NamedRuns, output: int, compared: bool) -> None:
    """Refuse now what a fit would refuse later, or should."""
    x, y, *_ = runs.of_output(output)
    x = x[~np.isnan(y)]
    if compared or np.all(x == x[:1]):
        require_enough_runs(encoded_points(runs, x), len(y) - len(x))
    for name, levels, codes in zip(runs.input_names, runs.levels, x.T, strict=True):
        for code in sorted(set(range(len(levels))) - set(codes)):
            raise JsurrError(
                f'no run succeeded with {name} = "{levels[code]}", so nothing can be said of it. '
                "Add such runs, or remove that level."
            )


def encoded_points(runs: NamedRuns, x: np.ndarray) -> np.ndarray:
    return np.asarray(indicators(x, level_counts(runs))) if any(runs.levels) else x


def _categories(runs: NamedRuns) -> dict[int, int]:
    return {j: count for j, count in enumerate(level_counts(runs)) if count}


def _encoded(runs: NamedRuns, model: Model) -> Model:
    return WithCategories(model, _categories(runs)) if any(runs.levels) else model


def with_failure_models(runs: NamedRuns, fits: Sequence[FittedOutput]) -> list[FittedOutput]:
    """Outputs that failed in the same runs share one."""
    failed = np.isnan(runs.y).T
    _, firsts, pattern_of = np.unique(failed, axis=0, return_index=True, return_inverse=True)
    groups = runs.groups if runs.family_count else None
    models = [fit_failures(runs.of_output(first, groups), _categories(runs)) for first in firsts]
    return [
        dataclasses.replace(fitted, validated=fitted.validated.with_failures(models[pattern]))
        for fitted, pattern in zip(fits, pattern_of.ravel(), strict=True)
    ]


def tested_output(
    runs: NamedRuns, output: int, model: Model, groups: np.ndarray | None, progress: Progress
) -> FittedOutput:
    """``groups`` labels the runs that the user said are one draw."""
    count = len(runs.x)
    groupings = [runs.groups, np.arange(count)] if runs.family_count else [runs.groups]

    def tested(index: int) -> ValidatedFit:
        task = f"{model.label} and its refits"
        with reporting(lambda share: progress(task, (index + share) / len(groupings))):
            found = fit_and_test(
                _encoded(runs, model), runs.of_output(output, groups), None, groupings[index]
            )
        found.diagnostics.raise_failure(f"Testing {model.label} on held-out runs")
        return found

    fitted = FittedOutput(model.label, tested(0), None, None, count, None)
    if not runs.family_count:
        return fitted
    within = dataclasses.replace(fitted, validated=tested(1))
    scores = None if within.validated.scores is None else within.scores
    return dataclasses.replace(fitted, errors_within=within.errors, scores_within=scores)


def comparisons(
    runs: NamedRuns, output: int, model: Model | None, criterion: str | None, progress: Progress
) -> dict[str, Any]:
    """The rest of its fields. With no ``model``, a leaderboard and a polynomial's FSD fit."""
    own, found = runs.of_output(output, runs.groups if runs.family_count else None), {}
    if model is None:
        x = encoded_points(runs, own.x)
        found["study"] = study(
            x, own.y, groups=runs.groups, progress=lambda task, share: progress(task, 0.9 * share)
        )
        model, criterion = found["study"].best_polynomial, criterion or "fsd"
    if model and criterion:
        # A model that is cut off cannot be retrained, so the cut comes afterwards.
        model = model.model if isinstance(model, InRange) else model
        safe = Conservative(model, parse_criterion(criterion, runs.tails[output]))
        progress(safe.label, 0.9)
        surrogate = fit_checked(
            _encoded(runs, _conservative_in_range(safe, runs.range_of(output))), own
        )
        found["conservative"] = _certified(surrogate, safe, criterion, pad(safe, own)[1])
    return found


def _certified(surrogate: Any, model: Conservative, text: str, runs: Runs) -> ConservativeFit:
    margin = certify(surrogate, runs.x, runs.y, model.criterion, runs.weights).margin
    excess = (np.asarray(surrogate(runs.x)) - runs.y)[runs.weights > 0]
    figures = (margin, np.nanmean(excess), _root_mean_square(excess))
    return ConservativeFit(model.label, text, surrogate, *map(float, figures))
