"""Quantile regression: the first step of the fit for an AVaR (Jakeman, Kouri and Huerta 2022)."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.conservative.baseline import Baseline
from jsurr.numerics.interior_point import HingeProblem, differentiable_point, solve_hinge

# At level 0 every fit below the data ties. This picks the limit of the levels above it.
LEAST_LEVEL = 1e-6


def quantile_change(baseline: Baseline, level: float) -> Float[Array, " k"]:
    """Minimise ``E[g] + E[max(y - g, 0)] / (1 - level)``, a linear programme."""
    problem = HingeProblem(
        curvature=jnp.where(baseline.kept, 0.0, 1.0),
        slope=baseline.weights @ baseline.columns,
        rows=baseline.columns,
        bounds=baseline.y - baseline.fitted,
        prices=baseline.weights / (1 - jnp.maximum(level, LEAST_LEVEL)),
    )
    return differentiable_point(problem, solve_hinge(problem))
