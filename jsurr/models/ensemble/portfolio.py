"""``Auto``'s members, fitted on the scale that suits the output, and their weights."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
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
from jsurr.models.ensemble.weighting import merits, normalised
from jsurr.models.gp.inducing import Inducing
from jsurr.models.gp.kriging import Kriging
from jsurr.models.gp.regimes import fit_regimes
from jsurr.models.gp.tuning import TUNING_RUNS
from jsurr.models.gp.warped_kriging import WarpedKriging
from jsurr.models.polynomial.sparse_pce import SparsePCE
from jsurr.models.wrappers.in_range import UNLIMITED
from jsurr.numerics.scaling import safe_reciprocal, safe_sqrt
from jsurr.runtime.branching import only_if, try_again

# Beyond this, exact kernel models take minutes and gigabytes.
MOST_EXACT_RUNS = 3000
# Beyond this, a second interacting member doubles the time for little gain.
MANY_INPUTS = 25
# A weight falls with a power of the error: this times the root of how many runs decide that
# error, within these limits. So one lucky run does not give a member all the weight.
SHARPNESS, LEAST_POWER, MOST_POWER = 0.7, 1.5, 4.0
# It is less this, so that a member that is far behind gets none, however wild it is elsewhere.
CUT_OFF = 0.02
# The logarithm must raise the held-out log density by this much for each run; and by the second
# figure, if it also raises the RMSE.
LOG_ADVANTAGE, OVERRIDING_ADVANTAGE = 0.1, 1.5


class Expected(NamedTuple):
    """What the runs may call for. A member that they rule out is not even compiled."""

    free: bool = True  # an output with no floor or ceiling
    limited: bool = True
    jump: bool = True
    points: int | None = None  # at least as many as are distinct


class Member(NamedTuple):
    label: str
    fit: Callable[[Runs], tuple[Surrogate, Screening]]
    applies: Any = True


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


def _sized(model: Any, points: int) -> Any:
    return model if points <= MOST_EXACT_RUNS else Inducing(model)


def plain_member(points: int) -> Any:
    return _sized(Kriging("matern52", tuning_runs=TUNING_RUNS), points)


def other_members(
    inputs: Inputs | None, expected: Expected, size: tuple[int, int], shape: OutputShape
) -> list[Member]:
    points, dimension = size
    smooth, rough = (WarpedKriging(k, tuning_runs=TUNING_RUNS) for k in ("gaussian", "matern52"))
    ridged = WarpedKriging("matern52", ridge=True, tuning_runs=TUNING_RUNS)
    can_censor = expected.limited and points <= MOST_EXACT_RUNS
    # A fold can lose the few runs on a limit, and must still have members.
    is_censored = (shape.has_limit if expected.free else True) if can_censor else False
    members = []
    if expected.free or not can_censor:
        processes = [smooth, rough, ridged] if dimension <= MANY_INPUTS else [smooth, ridged]
        models = [*(_sized(each, points) for each in processes), SparsePCE(inputs)]
        applies = ~shape.has_limit if can_censor else True
        members += [Member(model.label, model.fit_screened, applies) for model in models]
    if can_censor:
        for model in (rough, ridged):
            fit = functools.partial(model.fit_censored, sides=shape.sides)
            members.append(Member(f"{model.label}, censored", fit, is_censored))
    if expected.jump and points <= MOST_EXACT_RUNS:
        fit = functools.partial(fit_regimes, ridged, is_upper=shape.above_jump)
        members.append(Member("Two regimes", fit, shape.has_jump))
    return members


def fit_portfolio(
    inputs: Inputs | None,
    expected: Expected,
    log: bool | None,
    repeats: Repeats,
    y: Array,
    left_out: Bool[Array, " m"],
) -> Portfolio:
    """``y`` has a row for each run. ``log`` is None to choose the scale."""
    means = Runs(repeats.x, repeats.means(y), repeats.total(repeats.weights) * ~left_out)
    shape = OutputShape.of(means.filled()[1], means.present)
    plain = _on_the_better_scale(log, shape, repeats, y, means.weights)
    runs, fits = plain.runs, [(plain.surrogate, plain.screening)]
    others = other_members(inputs, expected, repeats.x.shape, shape)
    fits += [only_if(member.applies, member.fit, runs) for member in others]
    labels = (plain_member(len(repeats.x)).label, *(member.label for member in others))

    members, screenings = zip(*fits, strict=True)
    stacked = jax.tree.map(lambda *each: jnp.stack(each), *screenings)
    _, targets, weights = runs.filled()
    low, high = limits_of(targets, shape.sides)
    predictions = jnp.clip(stacked.predictions, low, high)
    sound = usable(members) & jnp.isfinite(jnp.sum(predictions + stacked.variances, axis=1))
    predictions, variances = (
        jnp.where(sound[:, None], each, 0.0) for each in (predictions, stacked.variances)
    )
    tested = jnp.all(stacked.tested | ~sound[:, None], axis=0) & runs.present
    errors = _errors(targets, predictions, normalised(weights * tested), plain.is_log)
    if expected.limited and len(repeats.x) <= MOST_EXACT_RUNS:
        # Any share of a member that knows no limit would lift the blend off it.
        sound = sound.at[0].set(sound[0] & ~(shape.has_limit & jnp.any(sound[1:])))
    merit = merits(jnp.where(sound, errors * stacked.optimism, 0.0), sound)
    shares = _weights(merit, (targets[None] - predictions) * tested[None])

    mean = shares @ predictions
    variance = shares @ (variances + (predictions - mean[None]) ** 2)
    screening = Screening(mean, variance, shares @ stacked.optimism, tested)
    return Portfolio(members, shares, plain.is_log, runs, shape, screening, plain.noise, labels)


def _weights(merit: Float[Array, " k"], errors: Float[Array, "k m"]) -> Float[Array, " k"]:
    squares = jax.vmap(normalised)(errors**2)
    deciding_runs = safe_reciprocal(normalised(merit**2) @ jnp.sum(squares**2, axis=1))
    power = jnp.clip(SHARPNESS * safe_sqrt(deciding_runs), LEAST_POWER, MOST_POWER)
    scores = jnp.where(merit > 0, jnp.where(merit > 0, merit, 1.0) ** power, 0.0)
    return normalised(jnp.maximum(scores - CUT_OFF, 0.0))


def _errors(
    targets: Array, predictions: Float[Array, "k m"], weights: Array, is_log: Array
) -> Array:
    """On a logarithmic scale, the geometric mean of the relative and the absolute RMSE."""
    errors = root_mean_square(targets[None] - predictions, weights)
    logs = jnp.where(is_log, jnp.vstack([targets, predictions]) - jnp.max(targets), 0.0)
    values = jnp.exp(jnp.minimum(logs, 50.0))
    return jnp.where(
        is_log, safe_sqrt(errors * root_mean_square(values[:1] - values[1:], weights)), errors
    )


def limits_of(y: Array, sides: Array) -> tuple[Array, Array]:
    """Where the runs on a limit scatter by rounding, it is their median."""

    def limit(side: float) -> Array:
        on_it = sides == side
        median = jnp.sort(jnp.where(on_it, y, jnp.inf))[jnp.maximum(jnp.sum(on_it) - 1, 0) // 2]
        return jnp.where(jnp.any(on_it), median, side * UNLIMITED)

    return limit(-1.0), limit(1.0)


class _Scaled(NamedTuple):
    is_log: Bool[Array, ""]
    runs: Runs
    noise: VarianceField
    surrogate: Surrogate
    screening: Screening
    # Of the held-out predictions, in the units of y.
    log_density: Array
    rmse: Array


def _on_the_better_scale(
    log: bool | None, shape: OutputShape, repeats: Repeats, y: Array, weights: Array
) -> _Scaled:
    """Plain Kriging decides between y and its logarithm."""

    def on_scale(is_log: Array) -> _Scaled:
        values = jnp.where(is_log, jnp.log(jnp.where(is_log & (y > 0), y, 1.0)), y)
        means, counts = repeats.means(values), repeats.counts
        noise = VarianceField.of(
            repeats.x, means, repeats.variances(values), jnp.maximum(counts - 1, 0)
        )
        sizes = jnp.where(noise.size > 0, jax.vmap(noise)(repeats.x, means), 1.0)
        sizes = jax.lax.stop_gradient(sizes / jnp.maximum(counts, 1))
        pattern = sizes / jnp.mean(sizes, where=counts > 0)
        runs = Runs(repeats.x, means, weights, relative_noise=pattern)
        surrogate, screening = plain_member(len(repeats.x)).fit_screened(runs)
        densities = norm.logpdf(means, screening.predictions, jnp.sqrt(screening.variances))
        density = jnp.mean(densities - jnp.where(is_log, means, 0.0), where=screening.tested)
        both = jnp.stack([means, screening.predictions])
        errors = jnp.diff(jnp.where(is_log, jnp.exp(is_log * both), both), axis=0)[0]
        rmse = root_mean_square(jnp.where(screening.tested, errors, 0.0), normalised(weights))
        return _Scaled(
            is_log, runs, noise, surrogate, screening, *jax.lax.stop_gradient((density, rmse))
        )

    if log is not None:
        return on_scale(jnp.asarray(log))

    def is_better(new: _Scaled, old: _Scaled) -> Array:
        needed = jnp.where(new.rmse < old.rmse, LOG_ADVANTAGE, OVERRIDING_ADVANTAGE)
        return new.log_density > old.log_density + needed

    return try_again(
        on_scale, jnp.asarray(False), lambda _: (shape.spans_decades, jnp.asarray(True)), is_better
    )
