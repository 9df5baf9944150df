"""Multi-start minimisation in a box, for costly objectives that can estimate their curvature."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.runtime.lapack import cholesky, solve_cholesky
from jsurr.trees import select

# Objectives are negative log-likelihoods, so these gains are in nats.
EXPLORING_GAIN = 0.05
# A start is dropped when its next step promises less than this share of its lag behind the best.
HOPELESS_SHARE = 0.05
# Gradients of a fit assume a stationary point, so the winner is polished much further.
POLISHING_GAIN = 1e-10
MAX_EVALUATIONS = 50
# Longer steps throw a weak parameter onto a plateau before the others have settled.
FIRST_RADIUS, MAX_RADIUS = 2.0, 2.5
# A few rejected steps that promised less than this mean that rounding noise has taken over.
NOISE_GAIN, MAX_STALLS = 1e-3, 3
# Makes flat directions solvable without bending the others.
RIDGE = 1e-7


class Quadratic(NamedTuple):
    """An objective near a point. ``curvature`` is a positive semi-definite guess of the Hessian."""

    value: Scalar
    gradient: Float[Array, " k"]
    curvature: Float[Array, "k k"]


class Box(NamedTuple):
    lower: Float[Array, " k"]
    upper: Float[Array, " k"]

    def free(self, point: Array, gradient: Array) -> Bool[Array, " k"]:
        """The coordinates that no bound holds back."""
        return jnp.where(gradient > 0, point > self.lower, point < self.upper)


class _Search(NamedTuple):
    point: Float[Array, " k"]
    local: Quadratic
    step: Float[Array, " k"]
    radius: Scalar
    gain: Scalar
    evaluations: Scalar
    stalls: Scalar


def newton_step(local: Quadratic, point: Array, box: Box, radius: Scalar) -> Float[Array, " k"]:
    """In the coordinates that no bound holds back, and at most ``radius`` in each."""
    free = box.free(point, local.gradient)
    gradient = jnp.where(free, local.gradient, 0.0)
    # Damping by the gradient holds each coordinate's step to about the radius.
    damping = jnp.diag(jnp.abs(gradient) / radius + RIDGE)
    system = jnp.where(jnp.outer(free, free), local.curvature, 0.0) + damping
    return jnp.clip(-solve_cholesky(cholesky(system), gradient), -radius, radius)


def _secant_update(curvature: Array, step: Array, change: Array) -> Array:
    """Powell's damped BFGS update: it corrects the guess along the last step."""
    expected = curvature @ step
    along = step @ expected
    share = jnp.where(step @ change < 0.2 * along, 0.8 * along / (along - step @ change), 1.0)
    change = share * change + (1 - share) * expected
    update = jnp.outer(change, change) / (step @ change) - jnp.outer(expected, expected) / along
    return jnp.where(along > 0, curvature + update, curvature)


def _descend(
    objective: Callable[[Array], Quadratic],
    start: Array,
    box: Box,
    to_beat: Scalar,
    polishing: Scalar,
    hopeless_lag: Scalar | float,
) -> _Search:
    def advance(search: _Search) -> _Search:
        trial = jnp.clip(search.point + search.step, box.lower, box.upper)
        step, old, new = trial - search.point, search.local, objective(trial)
        better = (new.value < old.value) & jnp.isfinite(jnp.sum(new.curvature) + new.value)
        # Near the optimum, accumulated secants converge faster than fresh guesses do.
        guess = jnp.where(polishing & (search.evaluations > 0), old.curvature, new.curvature)
        new = new._replace(curvature=_secant_update(guess, step, new.gradient - old.gradient))
        point, local = select(better, (trial, new), (search.point, old))
        wider = jnp.minimum(2 * search.radius, MAX_RADIUS)
        radius = jnp.where(better, wider, jnp.max(jnp.abs(step)) / 3)

        step = newton_step(local, point, box, radius)
        stalls = search.stalls + (~better & (search.gain < NOISE_GAIN))
        gain = jnp.where(stalls < MAX_STALLS, jnp.abs(step @ local.gradient), 0.0)
        return _Search(point, local, step, radius, gain, search.evaluations + 1, stalls)

    def unfinished(search: _Search) -> Array:
        lag = search.local.value - to_beat
        exploring = jnp.where(
            lag > hopeless_lag, jnp.inf, jnp.maximum(EXPLORING_GAIN, HOPELESS_SHARE * lag)
        )
        worthwhile = search.gain > jnp.where(polishing, POLISHING_GAIN, exploring)
        return (search.evaluations == 0) | (worthwhile & (search.evaluations < MAX_EVALUATIONS))

    zeros, infinity = jnp.zeros_like(start), jnp.asarray(jnp.inf, dtype=float)
    unknown = Quadratic(infinity, zeros, jnp.outer(zeros, zeros))
    radius, none = jnp.asarray(FIRST_RADIUS / 2), jnp.asarray(0)
    first = _Search(start, unknown, zeros, radius, infinity, none, none)
    return jax.lax.while_loop(unfinished, advance, first)


def minimise_in_box(
    objective: Callable[[Array], Quadratic],
    starts: Float[Array, "s k"],
    box: Box,
    hopeless_lag: Scalar | float = jnp.inf,
) -> tuple[Float[Array, " k"], Bool[Array, " k"]]:
    """Descend roughly from every start, then polish the best. Also returns its free coordinates.

    The objective may be NaN where it is undefined. It is compiled once. A start that is
    more than ``hopeless_lag`` behind the best so far is dropped.
    """

    def descend_next(index: Scalar, best: tuple[Array, Scalar, Array]) -> tuple[Array, ...]:
        best_point, best_value, _ = best
        polishing = index == len(starts)
        start = jnp.where(polishing, best_point, starts[jnp.minimum(index, len(starts) - 1)])
        search = _descend(objective, start, box, best_value, polishing, hopeless_lag)
        free = box.free(search.point, search.local.gradient)
        wins = search.local.value <= best_value
        # The last step of a converged search is too small to check, but it gains a digit or two.
        converged = (search.gain > 0) & (search.gain <= POLISHING_GAIN)
        point = search.point + jnp.where(converged, search.step, 0.0)
        found = (jnp.clip(point, box.lower, box.upper), search.local.value, free)
        return select(wins, found, best)

    starts = jnp.clip(starts, box.lower[None], box.upper[None])
    nothing = (starts[0], jnp.asarray(jnp.inf, dtype=float), jnp.zeros(starts.shape[1], bool))
    point, _, free = jax.lax.fori_loop(0, len(starts) + 1, descend_next, nothing)
    return point, free
