"""Least squares under smoothed dominance constraints, by an augmented Lagrangian."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import optax
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import as_choice, as_count, as_instance, as_positive
from jsurr.conservative.baseline import Baseline
from jsurr.conservative.nonlinear import Nonlinear
from jsurr.numerics.implicit import constrained_solution
from jsurr.numerics.lagrangian import Round, augmented_lagrangian
from jsurr.risk.orders import Order, Ranking
from jsurr.risk.smoothing import SMOOTHINGS

# In units of the residuals. A wide start keeps the steps' gradients alive on heavy tails.
FIRST_WIDTH = 16.0
PENALTY_GROWTH = 30.0


class Convergence(eqx.Module):
    """After each round of the Lagrangian, in the units of y."""

    rmse: Float[Array, " rounds"]
    violation: Float[Array, " rounds"]  # of the worst smoothed constraint
    width: Float[Array, " rounds"]


class Lagrangian(eqx.Module):
    """The smoothed stage of a dominance fit: least squares, given ``E h(G - t) >= E h(Y - t)``.

    Args:
        smoothing: the shape of ``h``: ``"quintic"``, ``"quartic"`` or ``"softplus"``.
        width: its width in the last round, in units of the least-squares RMSE.
        penalty: the weight of a squared violation in the last round, in the same units.
        optimizer: an optax optimiser, whose variables are scaled to about 1. None is L-BFGS.
        rounds: how often the multipliers are updated, and the width narrowed.
        steps: evaluations in a round.
        thresholds: how many of the runs' outputs serve as ``t``. A third are the largest.
        finish: whether the exact finish follows. If not, only the repairing shift does.
    """

    width: float
    penalty: float
    smoothing: str = eqx.field(static=True)
    optimizer: optax.GradientTransformation | None = eqx.field(static=True)
    rounds: int = eqx.field(static=True)
    steps: int = eqx.field(static=True)
    thresholds: int = eqx.field(static=True)
    finish: bool = eqx.field(static=True)

    def __init__(
        self,
        smoothing: str = "quintic",
        *,
        width: float = 0.4,
        penalty: float = 50.0,
        optimizer: optax.GradientTransformation | None = None,
        rounds: int = 14,
        steps: int = 40,
        thresholds: int = 120,
        finish: bool = True,
    ) -> None:
        self.smoothing = as_choice("smoothing", smoothing, SMOOTHINGS)
        self.width, self.finish = as_positive("width", width), bool(finish)
        self.penalty = as_positive("penalty", penalty)
        self.optimizer = optimizer and as_instance(
            "optimizer", optimizer, optax.GradientTransformation, "optax.adam(0.03)"
        )
        self.rounds, self.steps = as_count("rounds", rounds, 2), as_count("steps", steps, 2)
        self.thresholds = as_count("thresholds", thresholds, 3)

    def solve(
        self, order: Order, live: Baseline | Nonlinear
    ) -> tuple[Float[Array, " k"], Convergence]:
        order, family, width, penalty = jax.lax.stop_gradient(
            (order, live, self.width, self.penalty)
        )
        rows, smoothing = self._threshold_rows(order, family), SMOOTHINGS[self.smoothing]

        def problem(
            change: Array, family: Any, frozen: tuple[Array, Scalar]
        ) -> tuple[Scalar, Array]:
            rows, width = frozen

            def expected_excess(values: Array) -> Array:
                excess = (values[None] - family.y[rows, None]) / width
                return order.smoothed_excess(smoothing)(excess) @ family.weights

            # Dividing by the response to a shift puts every constraint in the units of y.
            wanted, per_shift = jax.jvp(expected_excess, (family.y,), (jnp.ones_like(family.y),))
            gaps = (expected_excess(family.predictions(change)) - wanted) / per_shift
            return family.cost(change), gaps

        rounds = Round(
            jnp.geomspace(jnp.maximum(FIRST_WIDTH, width), width, self.rounds),
            jnp.geomspace(penalty / PENALTY_GROWTH, penalty, self.rounds),
        )
        change, multipliers, history = augmented_lagrangian(
            lambda change, width: problem(change, family, (rows, width)),
            jnp.zeros(family.size),
            rounds,
            self.steps,
            self.optimizer,
        )
        if not self.finish:
            stiffness = jnp.where(multipliers > 0, rounds.penalty[-1], 0.0)
            change = constrained_solution(
                problem, change, live, (rows, width), multipliers, stiffness
            )
        report = Convergence(jnp.sqrt(2 * history.cost), history.violation, rounds.width)
        return change, jax.tree.map(lambda leaf: jnp.nan_to_num(family.unit * leaf), report)

    def _threshold_rows(self, order: Order, family: Baseline | Nonlinear) -> Array:
        """The largest outputs, which usually bind, and evenly spaced ranks below them."""
        ranking, top = Ranking.of(family.y, family.weights), self.thresholds // 3
        last, spread = jnp.sum(order.counts(ranking)) - 1, self.thresholds - top
        ranks = jnp.append(
            jnp.arange(top), top + (last - top) * jnp.arange(1, spread + 1) // spread
        )
        return ranking.rows[jnp.clip(ranks, 0, last)]


# The exact finish imposes every constraint, so a rough start is enough for it.
QUICK_START = Lagrangian(width=2.0, penalty=1.0, rounds=4, steps=8, thresholds=24)
