"""``Auto``'s choice between an output and its logarithm, by plain Kriging's held-out errors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.stats import norm
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.core.cross_validation import root_mean_square
from jsurr.core.screening import Screening
from jsurr.core.surrogate import Surrogate
from jsurr.data.repeats import Repeats
from jsurr.data.runs import Runs
from jsurr.models.ensemble.local_variance import VarianceField
from jsurr.models.ensemble.members import plain_member
from jsurr.models.ensemble.weighting import normalised
from jsurr.runtime.branching import try_again

# The logarithm must raise the held-out log density by this much for each run; and by the second
# figure, if it also raises the RMSE.
LOG_ADVANTAGE, OVERRIDING_ADVANTAGE = 0.1, 1.5


class OnScale(NamedTuple):
    is_log: Bool[Array, ""]
    runs: Runs  # the mean at each distinct point
    noise: VarianceField  # as the repeats show it
    surrogate: Surrogate
    screening: Screening

    def _merits(self) -> tuple[Scalar, Scalar]:
        """The mean held-out log density and the RMSE, both in the units of y."""
        y, (predictions, variances, _, tested) = self.runs.y, self.screening
        densities = norm.logpdf(y, predictions, jnp.sqrt(variances)) - self.is_log * y
        relative = jnp.exp(self.is_log * y) - jnp.exp(self.is_log * predictions)
        errors = jnp.where(tested, jnp.where(self.is_log, relative, y - predictions), 0.0)
        rmse = root_mean_square(errors, normalised(self.runs.weights))
        return jnp.mean(densities, where=tested), rmse

    def beats(self, other: "OnScale") -> Bool[Array, ""]:
        (density, rmse), (other_density, other_rmse) = self._merits(), other._merits()
        needed = jnp.where(rmse < other_rmse, LOG_ADVANTAGE, OVERRIDING_ADVANTAGE)
        return density > other_density + needed


def choose_scale(
    log: bool | None, spans_decades: Array, repeats: Repeats, y: Array, weights: Array
) -> OnScale:
    """``y`` has a row for each run, and ``weights`` for each point. A ``log`` of None chooses."""

    def on_scale(is_log: Array) -> OnScale:
        values = jnp.where(is_log, jnp.log(jnp.where(is_log & (y > 0), y, 1.0)), y)
        means, freedoms = repeats.means(values), jnp.maximum(repeats.counts - 1, 0)
        noise = VarianceField.of(repeats.x, means, repeats.variances(values), freedoms)
        runs = Runs(repeats.x, means, weights, relative_noise=_of_means(noise, repeats, means))
        return OnScale(is_log, runs, noise, *plain_member(len(repeats.x)).fit(runs))

    if log is not None:
        return on_scale(jnp.asarray(log))
    logarithm = (spans_decades, jnp.asarray(True))
    return try_again(on_scale, jnp.asarray(False), lambda _: logarithm, OnScale.beats)


def _of_means(noise: VarianceField, repeats: Repeats, means: Array) -> Float[Array, " m"]:
    """The noise of each point's mean, over the average one."""
    of_runs = jnp.where(noise.size > 0, jax.vmap(noise)(repeats.x, means), 1.0)
    variances = jax.lax.stop_gradient(of_runs / jnp.maximum(repeats.counts, 1))
    return variances / jnp.mean(variances, where=repeats.counts > 0)
