"""Moving a fitted surrogate's parameters towards a criterion."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.conservative.baseline import Baseline
from jsurr.conservative.error_fit import least_error_change
from jsurr.conservative.nonlinear import Nonlinear
from jsurr.conservative.nonlinear_fit import least_dominating_curve
from jsurr.conservative.order_search import least_dominating_change
from jsurr.conservative.smoothed_fit import Convergence, Lagrangian
from jsurr.core.surrogate import Expansion, Surrogate
from jsurr.numerics.least_squares import independent_columns, orthonormalise
from jsurr.risk.criterion import Criterion
from jsurr.risk.measure import RiskMeasure
from jsurr.risk.orders import Order

# A formula's terms may cancel, so its value varies with the batch by up to this share of its size.
FORMULA_ROUNDING = 1e-12


class Retrained(NamedTuple):
    surrogate: Surrogate
    rank: Scalar  # how many runs it could pass through
    rounding: Scalar  # how much a prediction can depend on the order of the sums
    convergence: Convergence | None


def retrain(
    base: Surrogate,
    goal: Criterion,
    solver: Lagrangian,
    sign: float,
    x: Array,
    y: Array,
    weights: Array,
) -> Retrained:
    """``y`` has been multiplied by ``sign``. The caller sets the constant afresh."""
    if isinstance(base, Expansion):
        features = jax.vmap(base.features)(x)
        basis = orthonormalise(features, weights)
        baseline = Baseline.of(basis, y, weights)
        change, convergence = _change(goal, solver, baseline)
        coefficients = base.coefficients + sign * baseline.unit * (basis.transform @ change)
        rounding = 16 * EPSILON * jnp.max(jnp.abs(features) @ jnp.abs(coefficients))
        return Retrained(
            base.with_trainable(coefficients), jnp.sum(basis.kept), rounding, convergence
        )

    nonlinear = Nonlinear.of(base, x, y, weights, sign)
    change, convergence = _change(goal, solver, nonlinear)
    slopes = jax.jacfwd(jax.lax.stop_gradient(nonlinear).predictions)(jnp.zeros(nonlinear.size))
    rank, rounding = jnp.sum(independent_columns(slopes, weights)), FORMULA_ROUNDING * jnp.ptp(y)
    return Retrained(nonlinear.changed(change)[0], rank, rounding, convergence)


def _change(
    goal: Criterion, solver: Lagrangian, family: Baseline | Nonlinear
) -> tuple[Array, Convergence | None]:
    if isinstance(goal, RiskMeasure):
        return least_error_change(goal, family), None
    if not isinstance(goal, Order):
        return jnp.zeros(family.size), None
    change, convergence = solver.solve(goal, family)
    if not solver.finish:
        return change, convergence
    if isinstance(family, Baseline):
        return least_dominating_change(goal, family, change), convergence
    return least_dominating_curve(goal, family, change), convergence
