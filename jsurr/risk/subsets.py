"""Subset simulation (Au and Beck 2001) of the upper tail of a function of standard normal scores.

The top eighth of a population starts Markov chains that stay above its threshold, and these make
the next population. It assumes no shape, so it follows regions too narrow or curved for a mixture
of normals. It costs more than importance sampling, and is less accurate where that works.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.risk.measure import Measure
from jsurr.risk.sampling import OVERSHOOT

# Each level is 8 times rarer than the last, so they reach a probability of about 1e-14.
LEVELS, CHAIN_LENGTH = 16, 8
# A chain makes this many moves for each point that it yields: one of each kind.
MOVE_KINDS = 3
# About the share of accepted moves at which a Metropolis chain mixes fastest.
BEST_ACCEPTANCE = 0.35
# Two seeds count as relatives within this share of the distance between two random ones.
RELATED = 0.6
# The shortest Crank-Nicolson step, as a share of the longest.
SHORTEST_STRIDE = 0.03

Function = Callable[[Float[Array, "m d"]], Float[Array, " m"]]


class Points(NamedTuple):
    scores: Float[Array, "m d"]
    values: Float[Array, " m"]

    def take(self, rows: Array) -> "Points":
        return Points(self.scores[rows], self.values[rows])


class _Level(NamedTuple):
    population: Points  # from the largest value down
    probability: Scalar  # of the region that it fills; 0 once the climb has ended
    strides: Float[Array, " kinds"]


def sample_subsets(
    function: Function, dimension: int, measure: Measure, size: int, key: PRNGKeyArray
) -> tuple[Points, Float[Array, " size"]]:
    """Points and their probabilities, for ``3 size`` evaluations a level.

    Each level contributes an even selection of the points that do not pass its threshold.
    """

    def evaluate(scores: Array) -> Points:
        values = jax.lax.stop_gradient(function(scores))
        return Points(scores, jnp.nan_to_num(values, nan=-jnp.inf))

    kept, chains = size // LEVELS, size // CHAIN_LENGTH

    def climb(level: _Level, step: tuple[Array, Array]) -> tuple[_Level, tuple[Points, Array]]:
        is_last, key = step
        keep_key, seed_key, chain_key = jax.random.split(key, 3)
        values = level.population.values
        threshold = values[chains]
        tail = measure.tail_share(values, jnp.full(size, level.probability / size))
        goes_on = (OVERSHOOT * tail < level.probability) & ~is_last
        # With ties, fewer than an eighth pass the threshold. On a plateau none does.
        passing = jnp.where(goes_on, jnp.sum(values > threshold), 0)
        beyond = level.probability * passing / size

        def advance() -> _Level:
            seeds = level.population.take(_evenly(0, passing, chains, seed_key))
            points, strides = _chains(evaluate, seeds, threshold, level.strides, chain_key)
            return _Level(_ranked(points), beyond, strides)

        following = jax.lax.cond(passing > 0, advance, lambda: level._replace(probability=beyond))
        selection = level.population.take(_evenly(passing, size, kept, keep_key))
        return following, (selection, jnp.full(kept, (level.probability - beyond) / kept))

    start_key, key = jax.random.split(key)
    population = _ranked(evaluate(jax.random.normal(start_key, (size, dimension))))
    start = _Level(population, jnp.ones(()), jnp.full(MOVE_KINDS, 0.5))
    steps = (jnp.arange(LEVELS) == LEVELS - 1, jax.random.split(key, LEVELS))
    _, by_level = jax.lax.scan(climb, start, steps)
    return jax.tree.map(lambda leaf: jax.lax.collapse(leaf, 0, 2), by_level)


def _ranked(points: Points) -> Points:
    return points.take(jnp.argsort(-points.values))


def _evenly(start: Array | int, stop: Array | int, count: int, key: Array) -> Array:
    """Systematic sampling of the rows from ``start`` up to ``stop``."""
    places = (jnp.arange(count) + jax.random.uniform(key)) / count
    return start + (places * (stop - start)).astype(int)


def _chains(
    evaluate: Callable[[Array], Points],
    seeds: Points,
    threshold: Scalar,
    strides: Array,
    key: Array,
) -> tuple[Points, Array]:
    """Points of the normal distribution above the threshold, and the strides that suit it."""
    count, dimension = seeds.scores.shape

    def crank_nicolson(scores: Array, stride: Scalar, key: Array) -> tuple[Array, Array]:
        """It leaves the normal distribution as it is, and so works in any dimension."""
        noise_key, size_key = jax.random.split(key)
        noise = jax.random.normal(noise_key, scores.shape)
        # The stride suits most chains. Shorter ones serve the few in a narrower region.
        strides = stride * SHORTEST_STRIDE ** (jax.random.uniform(size_key, (count, 1)) ** 2)
        return jnp.sqrt(1 - strides**2) * scores + strides * noise, jnp.zeros(count)

    def differential(scores: Array, stride: Scalar, key: Array) -> tuple[Array, Array]:
        """The difference of two seeds points along the region, however thin that is."""
        first, second = seeds.scores[jax.random.randint(key, (2, count), 0, count)]
        moved = scores + stride * (first - second)
        # Steps that involve a chain's own relatives would draw the chains together, and bias the
        # result. The test treats both ends of the step alike, as detailed balance requires.
        gaps = jnp.stack([end - seed for end in (scores, moved) for seed in (first, second)])
        nearest = jnp.min(jnp.linalg.norm(gaps, axis=2), axis=0)
        related = nearest < RELATED * jnp.linalg.norm(first - second, axis=1)
        moved = jnp.where(related[:, None], scores, moved)
        return moved, jnp.sum(scores**2 - moved**2, axis=1) / 2

    def radial(scores: Array, stride: Scalar, key: Array) -> tuple[Array, Array]:
        """It takes a chain outwards in a region that holds too few seeds to show its shape."""
        log_factors = stride * jax.random.normal(key, (count,))
        moved = scores * jnp.exp(log_factors)[:, None]
        return moved, jnp.sum(scores**2 - moved**2, axis=1) / 2 + dimension * log_factors

    def move(state: tuple[Points, Array], step: tuple[Array, Array]) -> tuple[tuple, Points]:
        (current, strides), (kind, key) = state, step
        move_key, accept_key = jax.random.split(key)
        scores, log_odds = jax.lax.switch(
            kind, [crank_nicolson, differential, radial], current.scores, strides[kind], move_key
        )
        proposed = evaluate(scores)
        likely = jnp.log(jax.random.uniform(accept_key, (count,))) < log_odds
        accepted = likely & (proposed.values > threshold)
        tried = jnp.any(scores != current.scores, axis=1)
        current = Points(
            jnp.where(accepted[:, None], proposed.scores, current.scores),
            jnp.where(accepted, proposed.values, current.values),
        )
        change = jnp.exp(
            jnp.sum(accepted & tried) / jnp.maximum(jnp.sum(tried), 1) - BEST_ACCEPTANCE
        )
        return (current, jnp.minimum(strides.at[kind].multiply(change), 1.0)), current

    moves = MOVE_KINDS * CHAIN_LENGTH
    steps = (jnp.arange(moves) % MOVE_KINDS, jax.random.split(key, moves))
    (_, strides), visited = jax.lax.scan(move, (seeds, strides), steps)
    scores, values = (each[MOVE_KINDS - 1 :: MOVE_KINDS] for each in visited)
    return Points(scores.reshape(-1, dimension), values.ravel()), strides
