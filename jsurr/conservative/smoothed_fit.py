"""Least squares under smoothed dominance constraints, by an augmented Lagrangian."""

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.conservative.baseline import Baseline
from jsurr.numerics.lagrangian import Round, augmented_lagrangian
from jsurr.risk.orders import Order, Ranking

# One constraint for each run would cost n^2. The exact finish imposes them all, so a few do here:
# the largest outputs, which usually bind, and evenly spaced ranks below them.
TOP_THRESHOLDS, SPREAD_THRESHOLDS = 8, 16
# In units of the residuals. A wide start keeps the steps' gradients alive on heavy tails.
WIDTHS = np.geomspace(16.0, 2.0, 4)
PENALTIES = np.geomspace(0.03, 1.0, 4)
EVALUATIONS_PER_ROUND = 8


def smoothed_change(order: Order, baseline: Baseline, y_ranking: Ranking) -> Float[Array, " k"]:
    """Roughly minimise the squared error subject to ``E h(G - t) >= E h(Y - t)``."""
    last = jnp.sum(baseline.weights > 0) - 1
    steps = jnp.arange(1, SPREAD_THRESHOLDS + 1)
    spread = TOP_THRESHOLDS + (last - TOP_THRESHOLDS) * steps // SPREAD_THRESHOLDS
    ranks = jnp.clip(jnp.concatenate([jnp.arange(TOP_THRESHOLDS), spread]), 0, last)
    thresholds = baseline.y[y_ranking.rows[ranks]]

    def problem(change: Array, width: Scalar) -> tuple[Scalar, Array]:
        def expected_excess(values: Array) -> Array:
            excess = (values[None] - thresholds[:, None]) / width
            return order.smoothed_excess(excess) @ baseline.weights

        # Dividing by the response to a shift puts every constraint in the units of y.
        wanted, per_shift = jax.jvp(expected_excess, (baseline.y,), (jnp.ones_like(baseline.y),))
        gaps = (expected_excess(baseline.predictions(change)) - wanted) / per_shift
        return change @ change / 2, gaps

    start = jnp.zeros(baseline.columns.shape[1])
    rounds = Round(jnp.asarray(WIDTHS), jnp.asarray(PENALTIES))
    return augmented_lagrangian(problem, start, rounds, EVALUATIONS_PER_ROUND)
