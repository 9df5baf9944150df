"""``Auto``'s members, fitted on the scale that suits the output, and their weights."""

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsurr.core.cross_validation import root_mean_square
from jsurr.core.screening import Screening
from jsurr.core.surrogate import Surrogate
from jsurr.data.output_shape import OutputShape
from jsurr.data.repeats import Repeats
from jsurr.data.runs import Runs
from jsurr.inputs.joint import Inputs
from jsurr.models.ensemble.blend import usable
from jsurr.models.ensemble.local_variance import VarianceField
from jsurr.models.ensemble.members import Expected, other_members, plain_member
from jsurr.models.ensemble.scale import choose_scale
from jsurr.models.ensemble.weighting import merits, normalised
from jsurr.models.wrappers.in_range import UNLIMITED
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.runtime.branching import only_if

# A weight falls with a power of the error: this times the root of how many runs decide that
# error, within these limits. So one lucky run does not give a member all the weight.
SHARPNESS, LEAST_POWER, MOST_POWER = 0.7, 1.5, 4.0
# It is less this, so that a member that is far behind gets none, however wild it is elsewhere.
CUT_OFF = 0.02
# Keeps a wild member's exponential finite.
LARGEST_LOG_RATIO = 50.0


class Portfolio(eqx.Module):
    """All on the chosen scale, with a row for each distinct point."""

    members: tuple[Surrogate, ...]
    weights: Float[Array, " k"]
    is_log: Bool[Array, ""]
    runs: Runs
    shape: OutputShape
    screening: Screening  # of the blend
    noise: VarianceField  # as the repeats show it
    labels: tuple[str, ...] = eqx.field(static=True)


def fit_portfolio(
    inputs: Inputs | None,
    expected: Expected,
    log: bool | None,
    repeats: Repeats,
    y: Float[Array, " n"],
    left_out: Bool[Array, " m"],
) -> Portfolio:
    points, weights = len(repeats.x), repeats.total(repeats.weights) * ~left_out
    shape = shape_of_means(repeats, y, weights)
    plain = choose_scale(log, shape.spans_decades, repeats, y, weights)
    others = other_members(inputs, expected, repeats.x.shape, shape)
    fits = [only_if(member.applies, member.fit, plain.runs) for member in others]
    members, screenings = zip((plain.surrogate, plain.screening), *fits, strict=True)

    stacked = jax.tree.map(lambda *each: jnp.stack(each), *screenings)
    sound = usable(members) & jnp.isfinite(jnp.sum(stacked.predictions + stacked.variances, axis=1))
    if expected.censors(points):
        # Any share of the plain member, which knows no limit, would lift the blend off it.
        sound = sound.at[0].set(sound[0] & ~(shape.has_limit & jnp.any(sound[1:])))
    shares, screening = _weigh(stacked, sound, plain.runs, shape.sides, plain.is_log)
    labels = tuple(member.label for member in (plain_member(points), *others))
    return Portfolio(
        members, shares, plain.is_log, plain.runs, shape, screening, plain.noise, labels
    )


def shape_of_means(repeats: Repeats, y: Float[Array, " n"], weights: Array) -> OutputShape:
    means = Runs(repeats.x, repeats.means(y), weights)
    return OutputShape.of(means.filled()[1], means.present)


def limits_of(y: Array, sides: Array) -> tuple[Array, Array]:
    """Where the runs on a limit scatter by rounding, it is their median."""

    def limit(side: float) -> Array:
        on_it = sides == side
        median = jnp.sort(jnp.where(on_it, y, jnp.inf))[jnp.maximum(jnp.sum(on_it) - 1, 0) // 2]
        return jnp.where(jnp.any(on_it), median, side * UNLIMITED)

    return limit(-1.0), limit(1.0)


def _weigh(
    members: Screening, sound: Bool[Array, " k"], runs: Runs, sides: Array, is_log: Array
) -> tuple[Float[Array, " k"], Screening]:
    """The weights, and the screening of the blend, from the members' stacked ones."""
    _, y, weights = runs.filled()
    predictions = jnp.where(
        sound[:, None], jnp.clip(members.predictions, *limits_of(y, sides)), 0.0
    )
    tested = jnp.all(members.tested | ~sound[:, None], axis=0) & runs.present
    rmse = _rmse(y, predictions, normalised(weights * tested), is_log)
    merit = merits(jnp.where(sound, rmse * members.optimism, 0.0), sound)

    # Kish's effective number of the squared errors, among the members that matter.
    squares = jax.vmap(normalised)(((y[None] - predictions) * tested[None]) ** 2)
    deciding_runs = safe_reciprocal(normalised(merit**2) @ jnp.sum(squares**2, axis=1))
    power = jnp.clip(SHARPNESS * safe_sqrt(deciding_runs), LEAST_POWER, MOST_POWER)
    scores = jnp.where(merit > 0, jnp.where(merit > 0, merit, 1.0) ** power, 0.0)
    shares = normalised(jnp.maximum(scores - CUT_OFF, 0.0))

    mean, variances = shares @ predictions, jnp.where(sound[:, None], members.variances, 0.0)
    variance = shares @ (variances + (predictions - mean[None]) ** 2)
    optimism = shares @ jnp.where(sound, members.optimism, 0.0)
    return shares, Screening(mean, variance, optimism, tested)


def _rmse(y: Array, predictions: Float[Array, "k m"], weights: Array, is_log: Array) -> Array:
    """On a logarithmic scale, the geometric mean of the relative and the absolute RMSE."""
    on_scale = root_mean_square(y[None] - predictions, weights)
    logs = jnp.where(is_log, jnp.vstack([y, predictions]) - jnp.max(y), 0.0)
    values = jnp.exp(jnp.minimum(logs, LARGEST_LOG_RATIO))
    absolute = root_mean_square(values[:1] - values[1:], weights)
    return jnp.where(is_log, safe_sqrt(on_scale * absolute), on_scale)
