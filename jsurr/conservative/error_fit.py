"""The first step of the fit for a risk measure (Jakeman, Kouri and Huerta 2022).

It minimises the error of the measure's quadrangle.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.baseline import Baseline
from jsurr.conservative.nonlinear import Nonlinear
from jsurr.numerics.implicit import constrained_solution
from jsurr.numerics.interior_point import HingeProblem, differentiable_point, solve_hinge
from jsurr.numerics.lagrangian import Round, augmented_lagrangian
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.risk.measure import RiskMeasure
from jsurr.risk.quadrangles import QuadrangleMeasure
from jsurr.risk.tails import AtLevel

# Of the smoothing of a kink, in units of the residuals.
WIDTHS = np.array([1.0, 0.2, 0.04, 0.01, 0.01])
EVALUATIONS_PER_ROUND = 80


def least_error_change(measure: RiskMeasure, family: Baseline | Nonlinear) -> Float[Array, " k"]:
    if isinstance(family, Baseline) and isinstance(measure, AtLevel):
        return _quantile_regression(family, measure.price)
    if isinstance(family, Baseline) and type(measure).loss is RiskMeasure.loss:
        return jnp.zeros(family.size)
    return _descend(measure, family)


def _quantile_regression(baseline: Baseline, price: Scalar) -> Float[Array, " k"]:
    """Minimise ``E[g] + price E[max(y - g, 0)]``, a linear programme."""
    problem = HingeProblem(
        curvature=jnp.where(baseline.kept, 0.0, 1.0),
        slope=baseline.weights @ baseline.columns,
        rows=baseline.columns,
        bounds=baseline.y - baseline.fitted,
        prices=price * baseline.weights,
    )
    return differentiable_point(problem, solve_hinge(problem))


def _descend(measure: RiskMeasure, family: Baseline | Nonlinear) -> Float[Array, " k"]:
    def loss(change: Array, measure: RiskMeasure, family: Any, width: Scalar) -> Scalar:
        errors = family.unit * (family.y - family.predictions(change))
        return measure.loss(errors, family.weights, family.unit * width)

    def problem(change: Array, data: tuple[Any, ...], width: Scalar) -> tuple[Scalar, Array]:
        measure, family, inverse_scale = data
        penalty = jnp.sum(family.penalties(change) ** 2)
        return (inverse_scale * loss(change, measure, family, width) + penalty) / 2, jnp.zeros(0)

    start, rounds = jnp.zeros(family.size), Round(jnp.asarray(WIDTHS), jnp.ones(len(WIDTHS)))
    if isinstance(measure, QuadrangleMeasure):
        # From the best constant, a steep regret is still finite.
        errors = family.unit * (family.y - family.predictions(start))
        constant = measure.evaluate_statistic(errors, family.weights) * safe_reciprocal(family.unit)
        start = start.at[0].set(jax.lax.stop_gradient(constant))
    # As with the squared error, the loss is 1 at the least-squares fit.
    live = (measure, family, safe_reciprocal(loss(start, measure, family, rounds.width[-1])))
    fixed = jax.lax.stop_gradient(live)
    found = augmented_lagrangian(
        lambda change, width: problem(change, fixed, width), start, rounds, EVALUATIONS_PER_ROUND
    )
    none = jnp.zeros(0)
    return constrained_solution(problem, found.parameters, live, rounds.width[-1], none, none)
