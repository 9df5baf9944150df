"""Which inputs drive an output's variance: Sobol indices and Shapley effects."""

import abc
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.analysis.predictors import as_predictor, over_predictions, require_finite
from jsurr.core.display import Listing, Readable
from jsurr.errors import JsurrError
from jsurr.inputs.designs import sobol_replicates
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.polynomials import Chaos, chaos_recurrence
from jsurr.numerics.batching import batched_map
from jsurr.numerics.checks import as_key
from jsurr.numerics.compiling import compiled
from jsurr.numerics.lapack import cholesky
from jsurr.numerics.precision import require_x64
from jsurr.risk.sampling import REPLICATES, as_samples

# A standard deviation below this share of the mean is rounding.
ROUNDING = 1e-13
UNDEFINED = "The output does not vary, so no input has a share in its variance."


class _Shares(Readable):
    """Shares of the variance, of shape (d,), or (q, d) for several outputs."""

    variance: Array  # 0 for a constant output, whose shares are NaN
    names: tuple[str, ...] = eqx.field(static=True)

    @property
    def reason(self) -> str | None:
        """Why some shares are undefined, or None."""
        return UNDEFINED if np.any(np.asarray(self.variance) == 0) else None

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.variance.shape

    @property
    @abc.abstractmethod
    def series(self) -> dict[str, tuple[Array, Array]]:
        """Each kind of share by name, with its standard errors. The first ranks the inputs."""

    @property
    def ranking(self) -> list[tuple[int, float]]:
        """One output's inputs and their shares, largest first."""
        shares, _ = next(iter(self.series.values()))
        return sorted(enumerate(shares.tolist()), key=lambda pair: -pair[1])

    def describe(self) -> str:
        columns = [np.asarray(shares) for shares, _ in self.series.values()]
        rows = [(self.names[j], *(f"{c[j]:z.3f}" for c in columns)) for j, _ in self.ranking]
        return self.reason or f"Shares of the variance\n{Listing(('input', *self.series), rows)}"


class SobolIndices(_Shares):
    """The ``first`` and ``total`` shares of the variance, each with its standard error."""

    first: Array  # of each input alone
    total: Array  # with all its interactions
    first_error: Array  # standard errors of the sampling; 0 where the indices are exact
    total_error: Array

    @property
    def series(self) -> dict[str, tuple[Array, Array]]:
        total, first = (self.total, self.total_error), (self.first, self.first_error)
        return {"with interactions": total, "alone": first}


class ShapleyEffects(_Shares):
    """Each input's share of the variance as ``effects``, with its standard ``error``."""

    effects: Array  # they sum to 1
    error: Array

    @property
    def series(self) -> dict[str, tuple[Array, Array]]:
        return {"Shapley effect": (self.effects, self.error)}


def sobol(
    surrogate: Callable[[Any], Any],
    inputs: Inputs,
    *,
    key: PRNGKeyArray | None = None,
    samples: int = 2**14,
) -> SobolIndices:
    """The share of the variance that each independent input explains.

    For a PCE of these inputs they are exact, from its coefficients. Any other surrogate or JAX
    function is evaluated ``samples * (d + 2)`` times. Its own error is not in the error bars.

    Examples:
        >>> import jsurr as js
        >>> inputs = js.Inputs({"a": js.Uniform(0, 1), "b": js.Uniform(0, 1)})
        >>> sobol(lambda x: x[:, 0] + 2 * x[:, 1], inputs).total.round(3)
        Array([0.2, 0.8], dtype=float64)
    """
    require_x64()
    if not as_inputs(inputs).independent:
        raise JsurrError(
            "Sobol indices need independent inputs, and these are correlated. "
            "Use js.shapley(surrogate, inputs)."
        )
    found = _sobol(as_predictor(surrogate), inputs, as_key(key), as_samples(samples))
    require_finite(found.variance)
    return found


def shapley(
    surrogate: Callable[[Any], Any],
    inputs: Inputs,
    *,
    key: PRNGKeyArray | None = None,
    samples: int = 2**16,
) -> ShapleyEffects:
    """Each input's fair share of the variance, whether or not the inputs are correlated.

    It is the mean, over all orders of the inputs, of what knowing this one adds to the explained
    variance. The surrogate is evaluated ``samples * (d + 1)`` times.
    """
    require_x64()
    found = _shapley(as_predictor(surrogate), as_inputs(inputs), as_key(key), as_samples(samples))
    require_finite(found.variance)
    return found


@compiled(3, spreads=True)
def _sobol(surrogate: Any, inputs: Inputs, key: PRNGKeyArray, samples: int) -> SobolIndices:
    def sampled() -> SobolIndices:
        return over_predictions(lambda f: _by_sampling(f, inputs, key, samples), surrogate, inputs)

    if not isinstance(surrogate, Chaos):
        return sampled()
    # The terms are orthonormal only under the distributions that they were made for.
    own = surrogate.basis.recurrence
    wanted = chaos_recurrence(inputs, surrogate.dimension, own.shifts.shape[-2])
    pairs = zip(jax.tree.leaves(own), jax.tree.leaves(wanted), strict=True)
    sizes = (wanted.scaling.unit, wanted.scaling.inverse_spread, 1.0, 1.0)
    gaps = [jnp.abs(a - jnp.broadcast_to(b, a.shape)) for a, b in pairs]
    same = [
        jnp.all(g <= 1e-9 * jnp.broadcast_to(s, g.shape)) for g, s in zip(gaps, sizes, strict=True)
    ]
    return jax.lax.cond(jnp.all(jnp.stack(same)), lambda: _exact(surrogate, inputs), sampled)


def _exact(chaos: Chaos, inputs: Inputs) -> SobolIndices:
    if chaos.diagnostics.failure.ndim:
        return jax.vmap(_exact, (0, None))(chaos, inputs)
    squares = jnp.where(chaos.diagnostics.ok, chaos.coefficients[1:] ** 2, jnp.nan)
    involved = chaos.basis.powers[1:] > 0
    alone = involved & (jnp.sum(involved, axis=1, keepdims=True) == 1)
    variance = _unless_rounding(jnp.sum(squares), chaos.coefficients[0])
    first, total = (squares @ (1.0 * terms) / _divisor(variance) for terms in (alone, involved))
    return SobolIndices(variance, inputs.names, first, total, 0 * first, 0 * total)


def _unless_rounding(variance: Scalar, mean: Scalar) -> Scalar:
    return jnp.where(variance <= (ROUNDING * mean) ** 2, 0.0, variance)


def _divisor(variance: Scalar) -> Scalar:
    return jnp.where(variance > 0, variance, jnp.nan)


def _ratio(
    parts: Float[Array, "r d"], wholes: Float[Array, " r"], whole: Scalar
) -> tuple[Array, Array]:
    """The ratio of the replicates' means, and its standard error."""
    ratio = jnp.mean(parts, axis=0) / _divisor(whole)
    residuals = parts - jnp.outer(wholes, ratio)
    return ratio, jnp.std(residuals, axis=0, ddof=1) / (jnp.sqrt(len(parts)) * _divisor(whole))


def _by_sampling(predict: Any, inputs: Inputs, key: PRNGKeyArray, samples: int) -> SobolIndices:
    dimension = len(inputs)
    # Point A, point B, and A with each input in turn taken from B.
    from_b = jnp.asarray(np.vstack([np.zeros(dimension), np.ones(dimension), np.eye(dimension)]))

    def evaluate(levels: Float[Array, "m 2d"]) -> Float[Array, "d+2 m"]:
        a, b = inputs.from_unit(levels[:, ::2]), inputs.from_unit(levels[:, 1::2])
        return jax.lax.map(lambda mask: predict(jnp.where(mask[None] > 0, b, a)), from_b)

    levels = sobol_replicates(REPLICATES, samples // REPLICATES, 2 * dimension, key)
    values = jax.lax.map(evaluate, levels)
    mean = jnp.mean(values[:, :2])
    a, b, mixed = jnp.split(values - mean, [1, 2], axis=1)
    variances = jnp.mean(a**2 + b**2, axis=(1, 2)) / 2
    variance = _unless_rounding(jnp.mean(variances), mean)
    # Saltelli's estimator of the first indices, and Jansen's of the total ones.
    first, first_error = _ratio(jnp.mean(b * (mixed - a), axis=2), variances, variance)
    total, total_error = _ratio(jnp.mean((mixed - a) ** 2, axis=2) / 2, variances, variance)
    return SobolIndices(variance, inputs.names, first, total, first_error, total_error)


@compiled(3)
def _shapley(surrogate: Any, inputs: Inputs, key: PRNGKeyArray, samples: int) -> ShapleyEffects:
    dimension = len(inputs)
    factor = jnp.eye(dimension) if inputs.copula is None else jnp.asarray(inputs.copula)
    known = np.tri(dimension + 1, dimension, -1) > 0

    def path(levels: Float[Array, " 3d"]) -> tuple[Float[Array, "d+1 d"], Array]:
        """In a random order, point k keeps k inputs, and draws the rest afresh given those."""
        order, kept, fresh = jnp.argsort(levels[2::3]), ndtri(levels[::3]), ndtri(levels[1::3])
        scores = jnp.where(known, kept[order][None], fresh[order][None])
        if not inputs.independent:
            scores @= cholesky(factor[order] @ factor[order].T).T
        places = jnp.argsort(order)
        return inputs.from_own_scores(scores[:, places]), places

    def analyse(predict: Any) -> ShapleyEffects:
        def gains(levels: Array) -> tuple[Array, Scalar]:
            points, places = path(levels)
            values = predict(points)
            unexplained = (values - values[-1]) ** 2 / 2
            return -jnp.diff(unexplained)[places], values[-1]

        levels = sobol_replicates(REPLICATES, samples // REPLICATES, 3 * dimension, key)
        parts, values = batched_map(gains, jax.lax.collapse(levels, 0, 2), 256 * (dimension + 1))
        parts = jnp.mean(parts.reshape(REPLICATES, -1, dimension), axis=1)
        wholes = jnp.sum(parts, axis=1)
        variance = _unless_rounding(jnp.mean(wholes), jnp.mean(values))
        return ShapleyEffects(variance, inputs.names, *_ratio(parts, wholes, variance))

    return over_predictions(analyse, surrogate, inputs)
