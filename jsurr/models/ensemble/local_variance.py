"""A variance that follows the local size of the errors, which a stationary model takes as even."""

import dataclasses

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.core.predictive import Predictive, Variances
from jsurr.core.wrapper import Wrapper
from jsurr.numerics.distances import squared_distances
from jsurr.numerics.scaling import Scaling, safe_reciprocal, safe_sqrt
from jsurr.runtime.lapack import cholesky, solve_cholesky

# The priors' spreads for the constant, the two terms in the prediction, and each input's term.
LEVEL_SPREAD, PREDICTION_SPREAD, INPUT_SPREAD = 100.0, 1.0, 0.5
# A square's variance is twice its mean's square for normal errors; real ones have twice that.
DISPERSION = 4.0
SCORING_STEPS = 12
# No square pulls by more than this many times its mean in one step.
LARGEST_PULL = 20.0


class VarianceField(eqx.Module):
    """``exp(b0 + b1 u + b2 u^2 + c . v)``, in the prediction u and the inputs v, from -1 to 1."""

    scaling: Scaling
    coefficients: Float[Array, " d+3"]
    size: Scalar

    @classmethod
    def of(cls, x: Array, predictions: Array, squares: Array, freedoms: Array) -> "VarianceField":
        """A gamma regression of the ``squares``, each with its degrees of freedom. No gradient."""
        x, predictions, squares = jax.lax.stop_gradient((x, predictions, squares))
        squares = jnp.where(freedoms > 0, squares, 0.0)
        shares, dimension = freedoms * safe_reciprocal(jnp.sum(freedoms)), x.shape[1]
        scaling, size = Scaling.of(jnp.column_stack([predictions, x]), shares), shares @ squares
        terms = jax.vmap(_terms, (None, 0, 0))(scaling, x, predictions)
        spreads = jnp.array([LEVEL_SPREAD, *[PREDICTION_SPREAD] * 2, *[INPUT_SPREAD] * dimension])
        weights, relative = freedoms / DISPERSION, squares * safe_reciprocal(size)
        factor = cholesky(terms.T @ (weights[:, None] * terms) + jnp.diag(spreads**-2))

        def fisher_step(coefficients: Array, _: None) -> tuple[Array, None]:
            pulls = jnp.minimum(relative * jnp.exp(-terms @ coefficients), LARGEST_PULL) - 1
            gradient = (weights * pulls) @ terms - coefficients / spreads**2
            return coefficients + solve_cholesky(factor, gradient) / 2, None

        fitted, _ = jax.lax.scan(fisher_step, jnp.zeros(dimension + 3), length=SCORING_STEPS)
        return cls(scaling, fitted, size)

    def __call__(self, point: Float[Array, " d"], prediction: Scalar) -> Scalar:
        return self.size * jnp.exp(_terms(self.scaling, point, prediction) @ self.coefficients)


def _terms(scaling: Scaling, point: Array, prediction: Scalar) -> Array:
    # Squashed, so that the variance does not run away beyond the runs.
    squashed = jnp.tanh(scaling(jnp.append(prediction, point)) / 1.5)
    return jnp.concatenate([jnp.stack([1.0, squashed[0] ** 2]), squashed])


class Outliers(eqx.Module):
    """Runs that were left out as unconverged. Near one, its miss counts as uncertainty."""

    rows: Float[Array, " k"]
    points: Float[Array, "k d"]
    misses: Float[Array, " k"]  # 0 in a place that holds no run
    inverse_reach: Float[Array, " d"]

    def deviations(self, point: Float[Array, " d"]) -> Float[Array, " k"]:
        centres = (self.points * self.inverse_reach[None]).T
        return self.misses * jnp.exp(-squared_distances(point * self.inverse_reach, centres))


@dataclasses.dataclass
class _Widened(Predictive):
    inner: Predictive
    factor: Scalar
    more_uncertainty: Scalar
    least_noise: Scalar

    @property
    def variances(self) -> Variances:
        model, noise = self.inner.variances
        noise = jnp.maximum(self.factor * noise, self.least_noise)
        return Variances(self.factor * model + self.more_uncertainty, noise)

    def quantile(self, score: Scalar | float) -> Scalar:
        growth = self.variances.total * safe_reciprocal(self.inner.variances.total)
        return self.inner.quantile(score * safe_sqrt(growth))

    def noise_quantile(self, score: Scalar | float) -> Scalar:
        centre = self.inner.noise_quantile(0.0)
        own = self.inner.noise_quantile(score * safe_sqrt(self.factor)) - centre
        least = score * safe_sqrt(self.least_noise)
        return centre + jnp.where(jnp.abs(own) > jnp.abs(least), own, least)


class LocalVariance(Wrapper):
    """``base``, whose variances are multiplied by ``factor`` and raised to the repeats' noise."""

    factor: VarianceField
    noise: VarianceField
    outliers: Outliers

    def predictive(self, point: Float[Array, " d"]) -> Predictive:
        inner = self.base.predictive(point)
        prediction, doubt = inner.noise_quantile(0.0), jnp.sum(self.outliers.deviations(point) ** 2)
        return _Widened(inner, self.factor(point, prediction), doubt, self.noise(point, prediction))

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        roots, local = self._roots(points), jax.vmap(self.outliers.deviations)(points)
        return self.base.covariance(points) * jnp.outer(roots, roots) + local @ local.T

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        base_key, local_key = jax.random.split(key)
        values, local = self.base.values(points)[None], jax.vmap(self.outliers.deviations)(points)
        deviations = (self.base.paths(points, n, base_key) - values) * self._roots(points)[None]
        return values + deviations + jax.random.normal(local_key, (n, local.shape[1])) @ local.T

    def _roots(self, points: Float[Array, "m d"]) -> Float[Array, " m"]:
        return safe_sqrt(jax.vmap(self.factor)(points, self.base.values(points)))

    @property
    def trainable(self) -> None:
        """The factor is right only for the base as it is."""
