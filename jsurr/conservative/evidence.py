"""A fit, with the held-out errors and refits that every bound and interval is drawn from."""

from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsurr.core.arguments import Runs
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import fit_output, present_rows, scrub
from jsurr.core.folds import Folds
from jsurr.core.many_fits import on_host_if_known
from jsurr.core.model import Model
from jsurr.core.refits import closed_form, deal, refit_folds
from jsurr.core.surrogate import Surrogate
from jsurr.models.families import family_of_row
from jsurr.models.levels import Levels
from jsurr.models.posterior import without_variance
from jsurr.models.redundancy import count_distinct, first_at_each_point
from jsurr.numerics.checks import is_traced
from jsurr.numerics.compiling import compiled

# Refits on fewer runs err more than the fit does, so few folds are safe. They only widen a bound.
FOLDS, FEW_RUNS, FOLDS_FOR_FEW_RUNS = 5, 50, 10


class Evidence(eqx.Module):
    """For one output."""

    surrogate: Surrogate
    refits: Surrogate | None  # one for each fold; None if the model tunes and selects nothing
    errors: Float[Array, " n"]  # y minus its held-out prediction
    folds: Float[Array, " n"]  # the fold that tested each row; -1 if absent or a repeated point
    diagnostics: Diagnostics  # of the worst refit
    levels: Levels  # the errors do not speak for the points between these

    @property
    def tested(self) -> Array:
        return on_host_if_known(self.folds) >= 0


class _Survey(NamedTuple):
    runs: Runs  # each point once: a run is too easy to predict from a repeat of itself
    families: Int[Array, " n"]
    has_families: Bool[Array, ""]
    levels: Levels


def gather_evidence(
    model: Model, x: Array, y: Array, weights: Array, folds: int | None = None, groups: Any = None
) -> Evidence:
    """Leave-one-out where it has a closed form; else a few refits, each tuned afresh.

    Rows that share a label in ``groups`` are held out together. None finds the families.
    """
    surrogate, count = fit_output(model, x, y, weights), len(y)
    runs, families, has_families, levels = on_host_if_known(_survey(Runs(x, y, weights), groups))
    default = FOLDS if count > FEW_RUNS else max(2, min(count, FOLDS_FOR_FEW_RUNS))
    plan = Folds.of(count, folds or default)
    if is_traced(has_families) or has_families:
        plan = Folds(plan.count, count, families)

    def evidence(plan: Folds, found: Any, refits: Any = None) -> Evidence:
        fold_of_row = on_host_if_known(deal(plan, runs)).astype(float)
        return Evidence(surrogate, refits, found.errors, fold_of_row, found.diagnostics, levels)

    if folds is not None or (closed := closed_form(model, runs)) is None:
        return evidence(plan, *refit_folds(model, runs, plan, keep=without_variance))
    return _either(
        has_families,
        lambda: evidence(plan, refit_folds(model, runs, plan)[0]),
        lambda: evidence(Folds.of(count, None), closed),
    )


def _either(condition: Any, if_true: Callable[[], Any], if_false: Callable[[], Any]) -> Any:
    """A known condition compiles one branch only."""
    if is_traced(condition):
        return jax.lax.cond(condition, if_true, if_false)
    return if_true() if condition else if_false()


@compiled(light=True)
def _survey(runs: Runs, groups: Array | None) -> _Survey:
    x = scrub(*runs)[0]
    tested = first_at_each_point(x, present_rows(runs.y, runs.weights))
    families = family_of_row(x, tested) if groups is None else groups
    count = count_distinct(jnp.where(tested, families, families[jnp.argmax(tested)]))
    once = runs._replace(weights=jnp.where(tested, runs.weights, 0.0))
    return _Survey(once, families, count < jnp.sum(tested), Levels.of(x, tested, families))
