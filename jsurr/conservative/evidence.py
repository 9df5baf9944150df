"""A fit, with the held-out errors and refits that every bound and interval is drawn from."""

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.core.arguments import Runs
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import fit_output, present_rows, scrub
from jsurr.core.folds import Folds
from jsurr.core.many_fits import on_host_if_known
from jsurr.core.model import Model
from jsurr.core.refits import closed_form, deal, refit_folds
from jsurr.core.surrogate import Surrogate
from jsurr.models.posterior import without_variance
from jsurr.models.redundancy import first_at_each_point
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

    @property
    def tested(self) -> Array:
        return on_host_if_known(self.folds) >= 0


def gather_evidence(
    model: Model, x: Array, y: Array, weights: Array, folds: int | None = None
) -> Evidence:
    """Leave-one-out where it has a closed form; else a few refits, each tuned afresh."""
    surrogate, count = fit_output(model, x, y, weights), len(y)
    runs = on_host_if_known(_each_point_once(Runs(x, y, weights)))
    plan = Folds.of(count, None)
    found, refits = closed_form(model, runs) if folds is None else None, None
    if found is None:
        default = FOLDS if count > FEW_RUNS else max(2, min(count, FOLDS_FOR_FEW_RUNS))
        plan = Folds.of(count, folds or default)
        found, refits = refit_folds(model, runs, plan, keep=without_variance)
    fold_of_row = on_host_if_known(deal(plan, runs)).astype(float)
    return Evidence(surrogate, refits, found.errors, fold_of_row, found.diagnostics)


@compiled(light=True)
def _each_point_once(runs: Runs) -> Runs:
    """A run is too easy to predict from a repeat of itself."""
    tested = first_at_each_point(scrub(*runs)[0], present_rows(runs.y, runs.weights))
    return runs._replace(weights=jnp.where(tested, runs.weights, 0.0))
