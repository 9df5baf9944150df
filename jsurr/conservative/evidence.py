"""A fit, with the held-out errors and refits that every bound and interval is drawn from."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsurr.core.cross_validation import held_out
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import audit, fit_output, present_rows, scrub
from jsurr.core.folds import Folds
from jsurr.core.model import Model
from jsurr.core.per_run import map_per_run
from jsurr.core.surrogate import Surrogate
from jsurr.models.posterior import without_variance
from jsurr.models.redundancy import first_at_each_point
from jsurr.numerics.batching import batched_map

# Refits on fewer runs err more than the fit does, so few folds are safe. They only widen a bound.
FOLDS, FEW_RUNS, FOLDS_FOR_FEW_RUNS = 5, 50, 10


class Evidence(eqx.Module):
    """For one output."""

    surrogate: Surrogate
    refits: Surrogate | None  # one for each fold; None if the model tunes and selects nothing
    errors: Float[Array, " n"]  # y minus its held-out prediction
    folds: Float[Array, " n"]  # the fold that tested each row; -1 if absent or a repeated point
    diagnostics: Diagnostics  # of the worst refit

    @property
    def tested(self) -> Array:
        return self.folds >= 0


def gather_evidence(
    model: Model, x: Array, y: Array, weights: Array, folds: int | None = None
) -> Evidence:
    """Leave-one-out where it has a closed form; else a few refits, each tuned afresh."""
    surrogate, runs = fit_output(model, x, y, weights), len(y)
    points, values, shares = scrub(x, y, weights)
    # A run is too easy to predict from a repeat of itself, so the refits see each point once.
    tested = first_at_each_point(points, present_rows(y, weights))
    weights = jnp.where(tested, weights, 0.0)
    if folds is None and model.leave_one_out(points, values, shares) is not None:
        plan = Folds.of(runs, None)
        errors, diagnostics, _ = held_out(model, x, y, weights, plan)
        return Evidence(surrogate, None, errors, 1.0 * plan.fold_of_row(tested), diagnostics)

    default = FOLDS if runs >= FEW_RUNS else max(2, min(runs, FOLDS_FOR_FEW_RUNS))
    plan = Folds.of(runs, folds or default)
    fold_of_row = plan.fold_of_row(tested)

    def refit_without(fold: Int[Array, ""]) -> tuple[Surrogate, Array]:
        withheld = fold_of_row == fold
        # Dropping the rows, where a mask would keep them, halves a kernel model's time.
        kept = jnp.argsort(withheld | ~tested)[: runs - runs // plan.count]
        own = map_per_run(lambda given: given.for_rows(kept, *x.shape), model)
        refit = fit_output(own, points[kept], values[kept], (weights * ~withheld)[kept])
        (rows,) = jnp.nonzero(withheld, size=plan.largest, fill_value=runs)
        predictions = jax.vmap(refit.value)(jnp.take(points, rows, axis=0, mode="clip"))
        return without_variance(refit), jnp.zeros(runs).at[rows].set(predictions, mode="drop")

    refits, by_fold = batched_map(refit_without, jnp.arange(plan.count), model.workspace(*x.shape))
    errors = jnp.where(tested, values - jnp.sum(by_fold, axis=0), 0.0)
    diagnostics = audit(refits.diagnostics.worst(), errors, x, y, weights)
    return Evidence(surrogate, refits, errors, 1.0 * fold_of_row, diagnostics)
