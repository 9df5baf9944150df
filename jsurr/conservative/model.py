"""``Conservative``: any model, made not to under-estimate its runs."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.baseline import Baseline
from jsurr.conservative.certificate import Certificate, as_criterion
from jsurr.conservative.order_search import least_dominating_change
from jsurr.conservative.ordered_fit import OrderedFit
from jsurr.conservative.quantile_fit import quantile_change
from jsurr.conservative.smoothed_fit import smoothed_change
from jsurr.core.cross_validation import held_out
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.folds import FALLBACK_FOLDS, Folds
from jsurr.core.model import Model
from jsurr.core.surrogate import Expansion, Surrogate
from jsurr.numerics.least_squares import Orthonormal, orthonormalise
from jsurr.numerics.precision import EPSILON
from jsurr.numerics.scaling import Scaling, safe_reciprocal
from jsurr.risk.criterion import Criterion
from jsurr.risk.measures import AVaR, RiskMeasure
from jsurr.risk.orders import Order, Ranking

# Kernel sums cancel heavily, so their predictions vary with the batch by up to this share of y's
# spread.
KERNEL_ROUNDING = 1e-6


class ConservativeSurrogate(Surrogate):
    base: Surrogate
    shift: Scalar
    certificate: Certificate  # on the training runs

    @property
    def dimension(self) -> int:
        return self.base.dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return self.base.value(point) + self.shift


class Conservative(Model):
    """``model``, fitted so that its predictions at the runs satisfy ``criterion``.

    A polynomial is retrained: by least squares under the constraints of ``FSD`` or ``ICX``, or
    by quantile regression for an ``AVaR``. Any other model may reproduce its runs, and so
    dominate them trivially. It is shifted until its held-out predictions are conservative too.

    The guarantee is for these runs. The true system's risk can still be higher.
    """

    model: Model
    criterion: Criterion

    def __init__(self, model: Model, criterion: Criterion) -> None:
        self.model, self.criterion = as_model(model), as_criterion(criterion)

    def train(self, x: Array, y: Array, weights: Array) -> ConservativeSurrogate:
        base = fit_output(self.model, x, y, weights)
        if isinstance(base, Expansion):
            features = jax.vmap(base.features)(x)
            basis = orthonormalise(features, weights)
            base = self._retrain(base, basis, y, weights)
            predictions = tested = jax.vmap(base.value)(x)
            rounding = 16 * EPSILON * jnp.max(jnp.abs(features) @ jnp.abs(base.coefficients))
            # With no run to spare, a polynomial interpolates as well.
            spare = Diagnostics.of(base.diagnostics.runs, jnp.sum(basis.kept) + 1)
        else:
            folds = Folds.of(len(y), max(2, min(len(y), FALLBACK_FOLDS)))
            errors, spare, _ = held_out(self.model, x, y, weights, folds)
            predictions, tested = jax.vmap(base.value)(x), y - errors
            rounding = KERNEL_ROUNDING * safe_reciprocal(Scaling.of(y, weights).inverse_spread)

        shift = self._shift(tested, y, weights)
        if tested is not predictions:
            shift = jnp.maximum(shift, -self.criterion.margin(predictions, y, weights))
        # Whoever checks the result adds n values in another order, and gets other last digits.
        rounding += (16 + 4 * jnp.sqrt(base.diagnostics.runs)) * EPSILON * jnp.max(jnp.abs(y))
        shift += jax.lax.stop_gradient(rounding)

        certificate = Certificate(self.criterion.margin(predictions + shift, y, weights))
        diagnostics = base.diagnostics.unless_failed(spare)
        diagnostics = diagnostics.failing(Failure.NOT_CONSERVATIVE, certificate.margin < 0)
        return ConservativeSurrogate(diagnostics, base, shift, certificate)

    def _retrain(self, base: Expansion, basis: Orthonormal, y: Array, weights: Array) -> Expansion:
        baseline = Baseline.of(basis, y, weights)
        if isinstance(self.criterion, Order):
            fit = OrderedFit(self.criterion, baseline, Ranking.of(baseline.y, weights))
            change = least_dominating_change(fit, smoothed_change(*jax.lax.stop_gradient(fit)))
        elif isinstance(self.criterion, AVaR):
            change = quantile_change(baseline, self.criterion.level)
        else:
            return base
        coefficients = base.coefficients + baseline.unit * (basis.transform @ change)
        return eqx.tree_at(lambda expansion: expansion.coefficients, base, coefficients)

    def _shift(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        """For a measure, the risk of the errors: by subadditivity that is enough."""
        least = -self.criterion.margin(predictions, y, weights)
        if isinstance(self.criterion, RiskMeasure):
            return jnp.maximum(least, self.criterion.evaluate(y - predictions, weights))
        return least

    def workspace(self, runs: int, dimension: int) -> int:
        return 2 * self.model.workspace(runs, dimension)

    @property
    def label(self) -> str:
        return f"{self.model.label} under {self.criterion.label}"
