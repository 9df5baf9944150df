"""Whether the runs cover the inputs' distribution."""

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaincc
from jaxtyping import Array, Scalar

from jsurr.bounds.plausible import Plausible
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.data.draws import count_draws
from jsurr.data.folds import shuffled_order
from jsurr.inputs.designs import sobol_replicates
from jsurr.inputs.joint import Inputs
from jsurr.numerics.distances import squared_distances
from jsurr.numerics.scaling import Scaling
from jsurr.risk.tails import quantile
from jsurr.runtime.batching import batched_map
from jsurr.runtime.compiling import compiled

# The chance that a random sample of the inputs is taken for one that does not cover them.
FALSE_ALARM = 1e-3
# A design over a wider box leaves gaps that hold up to this much probability, and does no harm.
HARMLESS_GAP = 0.3
# Of a random sample, a tenth is further from the runs than nine in ten of those from the others.
PROBES, MOST_STRANDED = 256, 0.5


@compiled(light=True)
def check_units(found: Diagnostics, x: Array, tested: Array, plausible: Plausible) -> Diagnostics:
    """Runs that the distribution rules out show that it, or they, are not what was meant."""
    outside = plausible.far_outside(x) & tested[:, None]
    counts = jnp.sum(outside, axis=0, dtype=float)
    column = jnp.argmax(counts)
    details = {"figure": counts[column], "worst_row": jnp.argmax(outside[:, column])}
    return found.failing(Failure.RUNS_OUTSIDE, counts[column] > 0, column=column, **details)


@compiled(light=True)
def check_coverage(
    found: Diagnostics, x: Array, tested: Array, draws: Array, inputs: Inputs
) -> Diagnostics:
    """Held-out errors speak only for points that lie among the runs as the runs themselves do."""
    x, inputs = jax.lax.stop_gradient((x, inputs))
    x = jnp.where(tested[:, None], x, x[jnp.argmax(tested)][None])
    runs, dimension = count_draws(tested, draws), len(inputs)
    levels = jnp.sort(inputs.levels(x), axis=0)
    gaps = jnp.diff(levels, axis=0, prepend=0.0, append=1.0)
    # In a random sample, each gap's surprise is a standard exponential.
    surprises = -runs * jnp.log1p(-jnp.minimum(gaps, 1 - 1e-12))
    ends = jnp.stack([surprises[0], surprises[-1]])
    narrow = (gammaincc(2.0 * dimension, jnp.sum(ends)) < FALSE_ALARM / 10) | (
        jnp.max(ends) > jnp.log(2 * dimension / FALSE_ALARM)
    )
    hollow = (surprises > jnp.log(runs * dimension / FALSE_ALARM)) & (gaps > HARMLESS_GAP)
    widest = jnp.where(narrow, jnp.maximum(gaps[0], gaps[-1]), jnp.max(gaps, axis=0))
    found = found.failing(
        Failure.RANGE_NOT_COVERED,
        narrow | jnp.any(hollow),
        figure=jnp.max(widest),
        column=jnp.argmax(widest),
    )
    stranded = _stranded_share(x, tested, draws, inputs)
    return found.failing(Failure.SPACE_NOT_COVERED, stranded > MOST_STRANDED, figure=stranded)


def _stranded_share(x: Array, tested: Array, draws: Array, inputs: Inputs) -> Scalar:
    probes = inputs.from_unit(sobol_replicates(1, PROBES, len(inputs), jax.random.key(0))[0])
    scaled = jax.vmap(Scaling.of(probes, jnp.full(PROBES, 1 / PROBES)))
    centres, rows = scaled(x).T, shuffled_order(tested)[:PROBES]

    points = jnp.vstack([scaled(probes), centres.T[rows]])
    own_draws = jnp.append(jnp.full(PROBES, -1), draws[rows])

    def to_nearest(index: Array) -> Scalar:
        others = tested & (draws != own_draws[index])
        return jnp.min(squared_distances(points[index], centres), where=others, initial=jnp.inf)

    distances = batched_map(to_nearest, jnp.arange(len(points)), len(x))
    usual = quantile(distances[PROBES:], tested[rows] / jnp.sum(tested[rows]), 0.9)
    return jnp.mean(distances[:PROBES] > usual, dtype=float)
