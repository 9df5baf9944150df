"""Whether the rows can pass for a random sample, when no distribution says how likely each is.

Each test looks for a mark that a design or a search leaves. None can prove that rows are random.
Together they reject about 1 % of random samples, as bench/samples.py measures.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jaxtyping import Array, Bool, Float, Int, Scalar

from jsurr.core.diagnostics import Failure
from jsurr.data.draws import are_equal, batch_of_row, replicate_of_row
from jsurr.data.families import is_swept
from jsurr.data.folds import first_of_each, shuffled_order
from jsurr.data.redundancy import SHARED, first_equal_row
from jsurr.data.runs import Runs
from jsurr.numerics.scaling import Scaling, safe_reciprocal
from jsurr.runtime.compiling import compiled
from jsurr.runtime.lapack import cholesky, solve_lower

# The chance that some column of a random sample seems to drift from the first row to the last.
DRIFT_FALSE_ALARM = 0.007
# Weaker rank correlations than these do little harm, and a Markov chain's sample has them: with
# the row's number, and with the row before. The second must be this many standard errors too.
HARMLESS_DRIFT, HARMLESS_MEMORY, MEMORY_SCORE = 0.15, 0.4, 3.0
# Two successive gaps are alike if they differ by under this share of their sum, as those of a
# random sample do with that same chance. In a sweep, this share of them are alike.
ALIKE, MOSTLY = 0.1, 0.7
# An input moves in step with a swept one from this rank correlation between successive values.
IN_STEP = 0.8
# The distances are taken among this many of the points, and say nothing of fewer than these.
PROBES, LEAST_PROBES = 256, 10
# The core and the bulk are the smallest ball with this share of the points, and that ball widened.
CORE, BULK = 0.2, 0.85
# In one input, the bulk of n random points is rarely over 20 + 800 / n times as wide as the core.
WIDEST_BULK, CHANCE_WIDENING = 20.0, 800.0
# A direction with less variance than this, among standardised inputs, counts for little.
THIN = 0.03
# A point is in a clump if its nearest neighbour is within this share of the distance to its 25th.
CLUMPED, NEIGHBOURS = 0.005, 25


class Sample(NamedTuple):
    """How the rows were drawn."""

    draws: Int[Array, " n"]  # the runs of one draw share a label
    failure: Scalar  # the Failure that says why they are no random sample, or 0


@compiled(1, light=True)
def survey_rows(runs: Runs, vouched: bool) -> Sample:
    """For all outputs at once. If the user has ``vouched`` for the rows, they are not tested."""
    x, y, weights, groups, *_ = jax.lax.stop_gradient(runs)
    # A run that failed was drawn all the same.
    present, rows = weights > 0, jnp.arange(len(x))
    x = jnp.where(present[:, None], x, x[jnp.argmax(present)][None])
    replicates = replicate_of_row(x, present)
    if groups is None and not vouched:
        draws = batch_of_row(x, present)[replicates]
    else:
        draws = first_of_each(replicates if groups is None else groups[replicates], present)
    if vouched:
        return Sample(draws, jnp.zeros(()))

    leaders = present & (draws == rows)
    # The repeats of discrete inputs are draws, but say nothing of distances.
    points = leaders & (first_equal_row(x, present) == rows)
    columns = jnp.column_stack([x, y])
    converges, clumps = _crowding(x, points)
    marks = {
        Failure.NOT_A_SAMPLE: is_swept(x, present & (replicates == rows)) | _is_sweep(x, leaders),
        Failure.ROWS_IN_ORDER: _follow_each_other(x, columns, leaders),
        Failure.ROWS_CONVERGE: converges,
        Failure.ROWS_IN_CLUMPS: clumps,
    }
    failure = jnp.select(list(marks.values()), [float(code) for code in marks], 0.0)
    return Sample(draws, jnp.where(are_equal(weights), failure, 0.0))


def _rank_scores(columns: Float[Array, "n k"], kept: Bool[Array, " n"]) -> Float[Array, "k n"]:
    """Centred ranks of length 1, whose products are Spearman's correlations. 0 for NaN."""

    def of_column(values: Array) -> Array:
        counted = kept & ~jnp.isnan(values)
        ordered = jnp.sort(jnp.where(counted, values, jnp.inf))
        below, within = (jnp.searchsorted(ordered, values, side) for side in ("left", "right"))
        ranks = jnp.where(counted, below + within - jnp.sum(counted), 0).astype(float)
        return ranks * safe_reciprocal(jnp.linalg.norm(ranks))

    return jax.vmap(of_column, 1)(columns)


def _memory(scores: Float[Array, "k n"]) -> Float[Array, " k"]:
    """Each column's correlation with its own previous row."""
    return jnp.sum(scores[:, 1:] * scores[:, :-1], axis=1)


def _is_sorted(columns: Float[Array, "n k"], kept: Bool[Array, " n"]) -> Bool[Array, " k"]:
    counted = kept[:, None] & ~jnp.isnan(columns)

    def never_falls(values: Array) -> Array:
        highest_yet = jax.lax.cummax(jnp.where(counted, values, -jnp.inf))
        return jnp.all(values == highest_yet, axis=0, where=counted)

    # A constant column does both.
    return never_falls(columns) != never_falls(-columns)


def _follow_each_other(x: Array, columns: Array, kept: Array) -> Bool[Array, ""]:
    """Whether a column or the spread drifts along the table, or each row lies near the last.

    In random order, a rank correlation is about normal with the variance 1 / (n - 1). The order
    of a table that was sorted by one of its columns says nothing.
    """
    order, count = jnp.argsort(~kept, stable=True), jnp.sum(kept)
    x, columns, kept = x[order], columns[order], kept[order]
    error = 1 / jnp.sqrt(jnp.maximum(count - 1, 1))
    scores = _rank_scores(columns, kept)
    inputs = scores[: x.shape[1]]
    remoteness = jnp.sum(inputs**2, axis=0)
    spread, time = _rank_scores(jnp.column_stack([remoteness, jnp.arange(len(x))]), kept)

    # Half of the false alarms go to the spread, and the columns share the rest. Each has two sides.
    def drifts(scores: Array) -> Array:
        limit = -ndtri(DRIFT_FALSE_ALARM / (4 * len(scores))) * error
        return jnp.max(jnp.abs(scores @ time)) > jnp.maximum(limit, HARMLESS_DRIFT)

    memory = jnp.sum(_memory(inputs)) / jnp.maximum(jnp.sum(jnp.any(inputs != 0, axis=1)), 1)
    remembers = memory > jnp.maximum(MEMORY_SCORE * error, HARMLESS_MEMORY)
    return (drifts(scores) | drifts(spread[None]) | remembers) & ~jnp.any(_is_sorted(columns, kept))


def _is_sweep(x: Array, kept: Array) -> Bool[Array, ""]:
    """Whether an input moves in even or smoothly growing steps, unlike a Latin hypercube's.

    All inputs of a centred hypercube have such steps, but they do not move together.
    """
    count = jnp.sum(kept)
    gaps = jnp.diff(jnp.sort(jnp.where(kept[:, None], x, jnp.nan), axis=0), axis=0)
    alike = jnp.abs(gaps[1:] - gaps[:-1]) < ALIKE * (gaps[1:] + gaps[:-1])
    shares = jnp.sum(alike, axis=0) / jnp.maximum(count - 2, 3)
    stepped = shares >= MOSTLY

    along = jnp.argsort(jnp.where(kept, x[:, jnp.argmax(shares)], jnp.inf))
    scores = _rank_scores(x[along], kept[along])
    constant = jnp.all(scores == 0, axis=1)
    along_a_curve = jnp.all(constant | (_memory(scores) > IN_STEP * (1 - 3 / count)))
    scattered = jnp.all(gaps != 0, axis=0) & (shares < 2 * ALIKE)
    in_turn = jnp.any(stepped & _is_sorted(x, kept)) & jnp.any(scattered)
    return jnp.any(stepped) & (along_a_curve | in_turn)


def _crowding(x: Array, kept: Array) -> tuple[Bool[Array, ""], Bool[Array, ""]]:
    """Whether the points close in on one place, and whether they come in tight clumps.

    The order of the rows does not matter. An input that spans decades crowds near 0, so the
    points must crowd on a logarithmic scale too.
    """
    rows = shuffled_order(kept)[:PROBES]
    x, kept = x[rows], kept[rows]
    x, count = jnp.where(kept[:, None], x, x[:1]), jnp.sum(kept)
    gaps = jnp.diff(jnp.sort(x, axis=0), axis=0)
    continuous = jnp.sum(gaps > 0, axis=0) > SHARED * count
    limit = WIDEST_BULK + CHANCE_WIDENING / count

    def crowds(points: Array) -> tuple[Array, Array]:
        points, directions = _whitened(points, kept / count, continuous)
        squares = jax.lax.map(lambda own: jnp.sum((points - own[None]) ** 2, axis=1), points)
        radii = jnp.sqrt(jnp.sort(jnp.where(kept[None], squares, jnp.inf), axis=1))
        cores = jnp.where(kept, radii[:, jnp.maximum(CORE * count, 4).astype(int)], jnp.inf)
        bulk = radii[jnp.argmin(cores), (BULK * (count - 1)).astype(int)]
        # Distances differ less, the more directions the points spread in.
        converges = bulk > jnp.min(cores) * limit ** (1 / jnp.sqrt(directions))
        nearest, further = (radii[:, jnp.minimum(k, count // 2)] for k in (1, NEIGHBOURS))
        return converges, jnp.mean(nearest < CLUMPED * further, where=kept) > 0.5

    logarithms = jnp.where(jnp.all(x > 0, axis=0, keepdims=True), jnp.log(jnp.abs(x)), x)
    converges, clumps = jax.lax.map(crowds, jnp.stack([x, logarithms]))
    enough = count >= LEAST_PROBES
    return enough & jnp.all(converges), enough & jnp.all(clumps)


def _whitened(x: Array, shares: Array, continuous: Array) -> tuple[Array, Scalar]:
    """The points without their correlations, and how many directions the continuous inputs fill.

    That number is the participation ratio of their whitened covariance: d if none is thin.
    """
    x = jax.vmap(Scaling.of(x, shares))(x)

    def whiten(points: Array) -> Array:
        covariance = points.T @ (shares[:, None] * points)
        return solve_lower(cholesky(covariance + THIN * jnp.eye(x.shape[1])), points.T).T

    whole, own = jax.lax.map(whiten, jnp.stack([x, x * continuous[None]]))
    covariance = own.T @ (shares[:, None] * own)
    directions = jnp.trace(covariance) ** 2 * safe_reciprocal(jnp.sum(covariance**2))
    return whole, jnp.maximum(directions, 1.0)
