"""``Conservative``: any model, made not to under-estimate its runs."""

import jax
import jax.numpy as jnp
from jax.flatten_util import ravel_pytree
from jaxtyping import Array

from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_instance
from jsurr.conservative.certificate import Certificate, as_criterion
from jsurr.conservative.retraining import retrain
from jsurr.conservative.smoothed_fit import QUICK_START, Convergence, Lagrangian
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import Model
from jsurr.core.refits import held_out
from jsurr.core.surrogate import Expansion, Surrogate
from jsurr.core.wrapper import Shifted
from jsurr.data.folds import FALLBACK_FOLDS, Folds
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.numerics.scaling import Scaling, safe_reciprocal
from jsurr.risk.criterion import Criterion, less_allowance, summation_rounding
from jsurr.risk.orders import Order
from jsurr.trees import select

# Kernel sums cancel heavily, so their predictions vary with the batch by up to this share of y's
# spread.
KERNEL_ROUNDING = 1e-6
# A criterion that no shift could break has an infinite margin, but a surrogate's leaves are finite.
LARGEST_MARGIN = 1e300


class ConservativeSurrogate(Shifted):
    certificate: Certificate  # on the training runs
    convergence: Convergence | None  # of the smoothed stage of a dominance fit


class Conservative(ModelOfRuns[ConservativeSurrogate]):
    """``model`` plus a constant, fitted so that its predictions at the runs satisfy ``criterion``.

    A model with trainable parameters is retrained: by least squares under the constraints of
    ``FSD`` or ``ICX``, or by the error of a risk measure's quadrangle. A model that can reproduce
    its runs dominates them trivially, so it is shifted until its held-out predictions are
    conservative too.

    The guarantee is for these runs. The true system's risk can still be higher.

    Args:
        model: any model.
        criterion: a risk measure or an order.
        solver: the smoothed stage of a dominance fit. The default is a quick one.
    """

    model: Model
    criterion: Criterion
    solver: Lagrangian

    def __init__(
        self, model: Model, criterion: Criterion, solver: Lagrangian | None = None
    ) -> None:
        self.model, self.criterion = as_model(model), as_criterion(criterion)
        if solver is not None and not isinstance(criterion, Order):
            raise JsurrError(f"solver is for js.FSD() and js.ICX(), not for {criterion.label}.")
        self.solver = as_instance("solver", solver or QUICK_START, Lagrangian, "js.Lagrangian()")

    def fit_runs(self, runs: Runs) -> ConservativeSurrogate:
        x, y, weights = runs.filled()
        fitted = base = fit_output(self.model, runs)
        sign, count, convergence = self.criterion.sign, jnp.sum(weights > 0), None
        bad = sign * y
        goal = self.criterion.training_goal(bad, weights)
        if base.trainable is None:
            rounding = _kernel_rounding(*jax.lax.stop_gradient((base, x, y, weights)))
            interpolates, spare = jnp.asarray(True), base.diagnostics
        else:
            base, rank, rounding, convergence = retrain(
                base, goal, self.solver, sign, x, bad, weights
            )
            # Choosing a term takes about as much freedom again as fitting it.
            interpolates, spare = rank + base.chosen_terms >= count, Diagnostics.of(count, rank + 1)

        predictions = sign * base.values(x)
        shift = goal.least_shift(predictions, bad, weights)
        if _may_interpolate(fitted, len(y)):
            folds = Folds.within_a_fit(runs, max(2, min(len(y), FALLBACK_FOLDS)))
            errors, refits, _ = held_out(self.model, runs, folds)
            # What retraining added at the runs counts for the held-out predictions too.
            tested = predictions + sign * (y - errors - fitted.values(x))
            tested_shift = jnp.maximum(shift, goal.least_shift(tested, bad, weights))
            shift, spare = select(interpolates, (tested_shift, refits), (shift, spare))
        # Whoever checks the result adds n values in another order, and gets other last digits.
        allowance = jax.lax.stop_gradient(rounding + summation_rounding(predictions, bad, weights))
        shift += allowance

        margin = self.criterion.upper_margin(predictions + shift, bad, weights)
        diagnostics = base.diagnostics.unless_failed(spare)
        diagnostics = diagnostics.failing(Failure.NOT_CONSERVATIVE, margin < 0)
        certificate = Certificate(jnp.minimum(less_allowance(margin, allowance), LARGEST_MARGIN))
        return ConservativeSurrogate(diagnostics, base, sign * shift, certificate, convergence)

    def workspace(self, runs: int, dimension: int) -> int:
        return 2 * self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return f"{self.model.label} under {self.criterion.label}"


def _kernel_rounding(surrogate: Surrogate, x: Array, y: Array, weights: Array) -> Array:
    """Near-equal runs that conflict make it far worse, which moving x by a hair shows."""
    nudged = x[None] * (1 + EPSILON * jnp.arange(-4, 5, 4))[:, None, None]
    # Moved by a hair, a category's level is none, and gives NaN.
    values = jax.lax.map(surrogate.values, nudged)
    jitter = jnp.max(jnp.nanmax(values, axis=0) - jnp.nanmin(values, axis=0))
    return KERNEL_ROUNDING * safe_reciprocal(Scaling.of(y, weights).inverse_spread) + 8 * jitter


def _may_interpolate(surrogate: Surrogate, rows: int) -> bool:
    """Whether to compile the refits. Without them, a fit with no run to spare is refused."""
    chooses_terms = isinstance(surrogate.chosen_terms, jax.Array)
    if surrogate.trainable is None or chooses_terms:
        return True
    parameters = len(ravel_pytree(surrogate.trainable)[0])
    return not isinstance(surrogate, Expansion) and 2 * (parameters + 1) >= rows
