"""An output that jumps between two regimes: a process for each, and a classifier between them."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.core.fitting import fit_output
from jsurr.core.predictive import Mixture
from jsurr.core.screening import Screening
from jsurr.core.surrogate import Surrogate
from jsurr.data.runs import Runs
from jsurr.models.gp.classifier import Chance, Classifier
from jsurr.models.gp.warped_kriging import WarpedKriging
from jsurr.numerics.scaling import safe_sqrt

# It is below 1 since a smooth member's frozen errors across a jump flatter it more than its own
# penalty allows for: it bends to put every run on the right side.
OPTIMISM = 0.75


class TwoRegimes(Surrogate):
    """``(1 - p) lower + p upper``, where p is the chance of the upper regime."""

    lower: Surrogate
    upper: Surrogate
    chance: Chance

    @property
    def dimension(self) -> int:
        return self.chance.dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        chance = self.chance.value(point)
        return (1 - chance) * self.lower.value(point) + chance * self.upper.value(point)

    @property
    def has_variance(self) -> bool:
        return True

    def predictive(self, point: Float[Array, " d"]) -> Mixture:
        chance = self.chance.value(point)
        members = [self.lower.predictive(point), self.upper.predictive(point)]
        return Mixture(members, jnp.stack([1 - chance, chance]))

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        """With the correlations of the classifier's latent process."""
        latent = self.chance.base.covariance(points)
        own = jax.vmap(lambda point: self.predictive(point).variances.model)(points)
        slopes = safe_sqrt(own / jnp.maximum(jnp.diag(latent), 1e-30))
        return latent * jnp.outer(slopes, slopes)

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        lower_key, upper_key, side_key = jax.random.split(key, 3)
        is_upper = jax.random.uniform(side_key, (n, 1)) < self.chance.values(points)[None]
        lower, upper = (
            self.lower.paths(points, n, lower_key),
            self.upper.paths(points, n, upper_key),
        )
        return jnp.where(is_upper, upper, lower)


def fit_regimes(model: WarpedKriging, runs: Runs, is_upper: Array) -> tuple[TwoRegimes, Screening]:
    chance = fit_output(Classifier(), Runs(runs.x, 1.0 * is_upper, runs.weights))

    def in_regime(own: Array) -> tuple[Surrogate, Screening]:
        fitted, screening = model.fit_screened(runs._replace(weights=runs.weights * own))
        # It never saw the other regime's runs, so there its plain prediction is held out.
        predictions = jnp.where(own, screening.predictions, fitted.values(runs.x))
        variances = jnp.where(own, screening.variances, 0.0)
        return fitted, screening._replace(predictions=predictions, variances=variances)

    fits, screenings = jax.lax.map(in_regime, jnp.stack([~is_upper, is_upper]))
    lower, upper = (jax.tree.map(lambda leaf, side=side: leaf[side], fits) for side in (0, 1))
    shares = jnp.stack([1 - chance.held_out, chance.held_out])
    predictions = jnp.sum(shares * screenings.predictions, axis=0)
    spreads = screenings.variances + (screenings.predictions - predictions[None]) ** 2
    variances = jnp.sum(shares * spreads, axis=0)
    screening = Screening(predictions, variances, jnp.asarray(OPTIMISM), runs.present)
    diagnostics = chance.diagnostics.unless_failed(lower.diagnostics).unless_failed(
        upper.diagnostics
    )
    return TwoRegimes(diagnostics, lower, upper, chance), screening
