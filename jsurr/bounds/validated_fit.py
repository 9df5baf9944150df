"""A fit, with the held-out errors and refits that every bound and interval is drawn from."""

import dataclasses
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int, Scalar

from jsurr.bounds.failed_runs import FailureSurrogate
from jsurr.bounds.grid import Grid
from jsurr.checks.precision import EPSILON
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import fit_output
from jsurr.core.model import HeldOut, Model
from jsurr.core.refits import closed_form, deal, refit_folds
from jsurr.core.surrogate import Surrogate, width
from jsurr.data.axes import find_axes
from jsurr.data.draws import count_draws
from jsurr.data.families import family_of_row
from jsurr.data.folds import Folds, first_of_each, from_zero
from jsurr.data.redundancy import point_of_row, to_six_digits, without_copies
from jsurr.data.runs import Runs
from jsurr.models.gp.posterior import without_variance
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.risk.confidence import effective_size
from jsurr.runtime.batching import batched_map
from jsurr.runtime.branching import either, may_hold
from jsurr.runtime.compiling import compiled

# Refits on fewer runs err more than the fit does, so few folds are safe. They only widen a bound.
FOLDS, FEW_RUNS, FOLDS_FOR_FEW_RUNS = 5, 50, 10


class ValidatedFit(eqx.Module):
    """For one output."""

    surrogate: Surrogate
    refits: Surrogate | None  # one for each fold; None if the model tunes and selects nothing
    errors: Float[Array, " n"]  # y minus its held-out prediction
    folds: Float[Array, " n"]  # the fold that tested each row; -1 for one that tests nothing
    diagnostics: Diagnostics  # of the worst refit
    grid: Grid  # the errors do not speak for the points between these
    # The repeats of a point, or the runs of a group, share a label. None: no two runs do.
    draws: Float[Array, " n"] | None = None
    # The errors' sizes in the refits' own standard deviations. None: they have no variance.
    scores: Float[Array, " n"] | None = None
    has_families: Scalar | None = None  # 1 if whole families of runs were held out, and else 0
    failures: FailureSurrogate | None = None  # None if no run is known to have failed

    def with_failures(self, failures: FailureSurrogate | None) -> "ValidatedFit":
        return dataclasses.replace(self, failures=failures)

    @property
    def tested(self) -> Array:
        return _tested_and_draws(self.folds, self.draws)[0]

    @property
    def draw_of_row(self) -> Int[Any, " n"]:
        return _tested_and_draws(self.folds, self.draws)[1]


@compiled(light=True, to_numpy=True)
def _tested_and_draws(folds: Array, draws: Array | None) -> tuple[Array, Array]:
    return folds >= 0, jnp.arange(len(folds)) if draws is None else draws.astype(int)


class _Survey(NamedTuple):
    runs: Runs  # without pasted copies
    means: Runs  # each point once, with the mean of its outputs and the sum of their weights
    points: Int[Array, " n"]  # the first row at each row's point
    families: Int[Array, " n"]  # a run is too easy to predict from these, its repeats included
    draws: Float[Array, " n"]
    has_repeats: Bool[Array, ""]
    has_families: Bool[Array, ""]
    grid: Grid
    too_easy: Bool[Array, " n"]  # on the axes of a sweep, where new points do not lie


def validate_fit(
    model: Model, runs: Runs, folds: int | None = None, families: Any = None
) -> ValidatedFit:
    """Leave-one-out where it has a closed form; else a few refits, each tuned afresh.

    The repeats of a point are held out together, and so are rows that share a label in
    ``families``. With None, those are the runs' groups, or else they are found from the inputs.
    """
    surrogate, count = fit_output(model, runs), len(runs.y)
    survey = _survey(runs, runs.groups if families is None else families)
    runs = survey.runs
    default = FOLDS if count > FEW_RUNS else max(2, min(count, FOLDS_FOR_FEW_RUNS))
    plan = Folds.of(count, folds or default)
    if may_hold(survey.has_families | survey.has_repeats):
        plan = Folds(plan.count, count, survey.families)

    def validated(found: HeldOut, fold_of_row: Array, refits: Any = None) -> ValidatedFit:
        # The fold becomes -1 for a run that is too easy. Arithmetic serves NumPy and JAX alike.
        fold_of_row = (fold_of_row + 1.0) * ~survey.too_easy - 1
        tests = (found.errors, fold_of_row, found.diagnostics)
        structure = (survey.grid, survey.draws)
        families = 1.0 * survey.has_families
        return ValidatedFit(surrogate, refits, *tests, *structure, found.scores, families)

    if folds is not None or (closed := closed_form(model, survey.means)) is None:
        found, refits = refit_folds(model, runs, plan, without_variance, surrogate)
        return validated(found, deal(plan, runs), refits)
    return either(
        survey.has_families,
        lambda: validated(refit_folds(model, runs, plan)[0], deal(plan, runs)),
        lambda: validated(*_for_each_repeat(closed, survey, surrogate)),
    )


@compiled(light=True, to_numpy=True)
def _survey(runs: Runs, given: Array | None) -> _Survey:
    (x, y, _), rows = runs.filled(), jnp.arange(len(runs.x))
    present = runs.present
    points = point_of_row(x, present)
    tested, first = without_copies(x[points], y, present), present & (points == rows)
    weights = jnp.where(tested, runs.weights, 0.0)
    totals = jax.ops.segment_sum(weights, points, len(rows))
    offsets = jax.ops.segment_sum(weights * (y - y[points]), points, len(rows))
    means = runs._replace(y=runs.y + offsets * safe_reciprocal(totals), weights=totals)

    families = (family_of_row(x, first) if given is None else from_zero(given))[points]
    groups = runs.groups
    draws = points if groups is None else first_of_each(from_zero(groups)[points], present)
    axes, too_easy = find_axes(x, to_six_digits(x, first), first)
    return _Survey(
        runs=runs._replace(weights=weights),
        means=means,
        points=points,
        families=families,
        draws=draws.astype(float),
        has_repeats=jnp.any(tested & ~first),
        has_families=count_draws(first, families) < jnp.sum(first),
        grid=Grid.of(x, first, families, axes),
        too_easy=too_easy[points],
    )


@compiled(light=True, to_numpy=True)
def _for_each_repeat(
    of_means: HeldOut, survey: _Survey, surrogate: Surrogate
) -> tuple[HeldOut, Int[Array, " n"]]:
    """Each run's error and fold, from those of the mean at its point.

    Least squares fits the weighted means just as it fits the repeats.
    """
    runs, points = survey.runs, survey.points
    errors = of_means.errors[points] + (runs.y - survey.means.y[points])
    tested = runs.weights > 0
    errors = jnp.where(tested, errors, 0.0)
    scores = _closed_form_scores(surrogate, errors, survey) if surrogate.has_variance else None
    return HeldOut(errors, of_means.diagnostics, scores), jnp.where(tested, points, -1)


def _closed_form_scores(surrogate: Surrogate, errors: Array, survey: _Survey) -> Array:
    """Leaving out a point of leverage h divides a linear model's own variance there by 1 - h."""
    x, _, weights = survey.runs.filled()
    repeats = jax.ops.segment_sum(weights, survey.points, len(x)) * effective_size(weights)

    def score(row: Array) -> Scalar:
        predictive = surrogate.predictive(x[row])
        model, noise = predictive.variances
        leverage = repeats[survey.points[row]] * model * safe_reciprocal(noise)
        held_out = noise + model / jnp.maximum(1 - leverage, EPSILON)
        shrinkage = safe_sqrt((model + noise) * safe_reciprocal(held_out))
        return jnp.nan_to_num(shrinkage * predictive.score(predictive.quantile(0.0) + errors[row]))

    return jax.lax.stop_gradient(batched_map(score, jnp.arange(len(x)), width(surrogate)))
