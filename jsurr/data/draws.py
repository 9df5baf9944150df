"""Independent draws among the runs. The repeats of a point, or the runs of a group, are one."""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammainc, gammaincc
from jaxtyping import Array, Bool, Float, Int, Scalar

from jsurr.data.families import family_of_row, repeats_and_due
from jsurr.data.folds import first_of_each
from jsurr.data.redundancy import SHARED, first_equal_row, point_of_row, to_six_digits
from jsurr.risk.confidence import effective_size

# The chance that the repeats in a random sample of discrete inputs are taken for deliberate ones.
FALSE_ALARM = 1e-3
# Discrete inputs that depend on each other may repeat this many times as often as independent ones.
DEPENDENCE = 1.5
# Values lie on a scale, as whole numbers do, if most gaps are within this many of the least.
GAPS_ON_A_SCALE = 2.01


def are_equal(weights: Float[Array, " n"]) -> Bool[Array, ""]:
    """Unequal weights say how likely each run is. Equal ones say nothing."""
    return jnp.all((weights == 0) | (weights == jnp.max(weights)))


def shares_by_draw(weights: Float[Array, " n"], draws: Int[Array, " n"]) -> Float[Array, " n"]:
    """Weights that sum to 1. Equal ones are divided, so that every draw has the same in all."""
    rows = _sum_by_draw(1.0 * (weights > 0), draws)[draws]
    shares = jnp.where(are_equal(weights), weights / jnp.maximum(rows, 1.0), weights)
    return shares / jnp.sum(shares)


def effective_draws(shares: Float[Array, " n"], draws: Int[Array, " n"]) -> Scalar:
    """Kish's effective size, if the runs of a draw told no more than one of them does."""
    return effective_size(_sum_by_draw(shares, draws))


def count_draws(rows: Bool[Array, " n"], draws: Int[Array, " n"]) -> Scalar:
    """How many draws have one of these rows."""
    return jnp.sum(_sum_by_draw(1.0 * rows, draws) > 0, dtype=float)


def _sum_by_draw(values: Array, draws: Array) -> Array:
    return jax.ops.segment_sum(values, draws, len(draws))


def replicate_of_row(x: Float[Array, "n d"], present: Bool[Array, " n"]) -> Int[Array, " n"]:
    """The first row at each row's point; or the row itself, if chance explains the repeats."""
    points = first_equal_row(x, present)
    by_chance = _repeat_by_chance(x, present, points) & ~_repeat_evenly(points, present)
    return jnp.where(by_chance, jnp.arange(len(x)), points)


def batch_of_row(x: Float[Array, "n d"], present: Bool[Array, " n"]) -> Int[Array, " n"]:
    """The first row of each row's family; or the row itself, if chance explains the families."""
    families = first_of_each(family_of_row(x, present), present)
    digits = to_six_digits(x, present)
    shared = jnp.all(digits == digits[families], axis=0)
    by_chance = _repeat_by_chance(jnp.where(shared[None], x, 0.0), present, families)
    mere_repeats = jnp.all(families == point_of_row(x, present))
    return jnp.where(by_chance | mere_repeats, jnp.arange(len(x)), families)


def _repeat_by_chance(x: Array, present: Array, firsts: Array) -> Bool[Array, ""]:
    """Whether every input is discrete, and the rows agree about as often as random ones would."""
    distinct = jnp.sum(present & (firsts == jnp.arange(len(x))))

    def is_discrete(digits: Array) -> Array:
        gaps = jnp.diff(jnp.sort(digits), prepend=jnp.min(digits))
        steps = jnp.sum(gaps > 0)
        least = jnp.min(gaps, where=gaps > 0, initial=jnp.inf)
        on_a_scale = 2 * jnp.sum((gaps > 0) & (gaps <= GAPS_ON_A_SCALE * least)) > steps
        return (steps == 0) | on_a_scale | (steps + 1 <= SHARED * distinct)

    discrete = jax.vmap(is_discrete, 1)(to_six_digits(x, present))
    repeats, due = repeats_and_due(x, present)
    # Poisson's chance of so many repeats or more.
    too_many = gammainc(jnp.maximum(repeats, 1.0), DEPENDENCE * due) < FALSE_ALARM
    return jnp.all(discrete) & ~too_many


def _repeat_evenly(points: Array, present: Array) -> Bool[Array, ""]:
    """Whether every point was run again, more equally often than chance allows, by chi-squared."""
    counts = _sum_by_draw(1.0 * present, points)
    distinct = jnp.sum(counts > 0)
    mean = jnp.sum(counts) / distinct
    chi_squared = jnp.sum((counts - mean) ** 2, where=counts > 0) / mean
    as_uneven = gammaincc(jnp.maximum(distinct - 1, 1) / 2, chi_squared / 2)
    return (distinct > 1) & jnp.all(counts != 1) & (as_uneven > 1 - FALSE_ALARM)
