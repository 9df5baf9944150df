"""Which inputs drive an output's variance: Sobol indices and Shapley effects."""

import abc
from collections.abc import Callable
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray, Scalar

from jsurr.analysis.predictors import as_predictor, over_predictions, require_finite
from jsurr.analysis.variance_shares import (
    Estimate,
    plain_shapley,
    plain_sobol,
    unless_rounding,
    weighted_shapley,
    weighted_sobol,
)
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_key
from jsurr.core.display import Listing, Readable, wrap
from jsurr.core.wrapper import Wrapper
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.polynomial.least_squares import Chaos, chaos_recurrence
from jsurr.risk.sampling import as_samples
from jsurr.runtime.branching import either
from jsurr.runtime.compiling import compiled
from jsurr.trees import select

Estimator = Callable[[Callable[[Array], Array], Inputs, PRNGKeyArray, int], Estimate]

UNSETTLED = (
    "The shares of the variance are unsettled: it comes from rare, extreme cases that the sample "
    "or the runs do not cover. Analyse the output's logarithm, or truncate the inputs."
)
UNDEFINED = "The output does not vary, so no input has a share in its variance."


class _Shares(Readable):
    """Shares of the variance, of shape (d,), or (q, d) for several outputs."""

    variance: Array  # 0 for a constant output, whose shares are NaN
    names: tuple[str, ...] = eqx.field(static=True)

    @property
    def reason(self) -> str | None:
        """Why some shares are undefined, or None."""
        if np.any(np.asarray(self.variance) == 0):
            return UNDEFINED
        shares, _ = next(iter(self.series.values()))
        return UNSETTLED if np.any(np.isnan(shares)) else None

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
        if self.reason:
            return wrap(self.reason)
        columns = [np.asarray(shares) for shares, _ in self.series.values()]
        rows = [(self.names[j], *(f"{c[j]:z.3f}" for c in columns)) for j, _ in self.ranking]
        return f"Shares of the variance\n{Listing(('input', *self.series), rows)}"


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
    A heavy tail is sampled again by importance. Shares that still do not settle are NaN, and
    ``reason`` says so.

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
    problem = (as_predictor(surrogate, inputs), inputs, as_key(key), as_samples(samples))
    variance, shares, errors = _settled(_sobol(*problem), weighted_sobol, *problem)
    require_finite(variance)
    # Sampling can carry an index a little past 0 or 1.
    first, total = jnp.unstack(jnp.clip(shares, 0.0, 1.0), axis=-2)
    return SobolIndices(variance, inputs.names, first, total, *jnp.unstack(errors, axis=-2))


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
    inputs = as_inputs(inputs)
    problem = (as_predictor(surrogate, inputs), inputs, as_key(key), as_samples(samples))
    plain = _sampled(plain_shapley, *problem)
    variance, shares, errors = _settled(plain, weighted_shapley, *problem)
    require_finite(variance)
    return ShapleyEffects(variance, inputs.names, shares[..., 0, :], errors[..., 0, :])


def _settled(
    plain: Estimate, weighted: Estimator, surrogate: Any, inputs: Inputs, key: Array, samples: int
) -> Estimate:
    """The plain estimate, or by importance sampling for each output that it leaves unsettled."""

    def retried() -> Estimate:
        second = _sampled(weighted, surrogate, inputs, key, samples)
        use = plain.unsettled & jnp.isfinite(second.variance)
        choose = jax.vmap(select) if use.ndim else select
        return choose(use, second, plain)

    # Outside jit, an ordinary output never waits for the second program to compile.
    return either(plain.unsettled.any(), retried, lambda: plain)


@compiled(0, 4, spreads=True)
def _sampled(
    estimator: Estimator, surrogate: Any, inputs: Inputs, key: PRNGKeyArray, samples: int
) -> Estimate:
    def analyse(predict: Callable[[Array], Array]) -> Estimate:
        return estimator(predict, inputs, key, samples)

    found = over_predictions(analyse, _with_explosions_held(surrogate), inputs)
    if not _has_moments(surrogate):
        return found
    unknown = jnp.isnan(surrogate.std)[..., None, None]
    return found._replace(shares=jnp.where(unknown, jnp.nan, found.shares))


class _Held(Wrapper):
    """A surrogate whose inputs go no further than ``low`` and ``high``."""

    low: Array
    high: Array

    @property
    def dimension(self) -> int:
        return self.base.dimension

    def value(self, point: Array) -> Scalar:
        return self.base.value(jnp.clip(point, self.low, self.high))


def _has_moments(node: Any) -> bool:
    return isinstance(node, Chaos) and node.reach is not None


def _with_explosions_held(surrogate: Any) -> Any:
    """A chaos that explodes beyond its runs would owe its variance to that, even in a blend."""

    def hold(node: Any) -> Any:
        if not _has_moments(node):
            return node
        held = node.moments().held[..., None]
        low = jnp.where(held, node.reach.low, -jnp.inf)
        return _Held(node.diagnostics, node, low, jnp.where(held, node.reach.high, jnp.inf))

    return jax.tree.map(hold, surrogate, is_leaf=_has_moments)


def _sobol(surrogate: Any, inputs: Inputs, key: PRNGKeyArray, samples: int) -> Estimate:
    def sampled() -> Estimate:
        return _sampled(plain_sobol, surrogate, inputs, key, samples)

    if not isinstance(surrogate, Chaos):
        return sampled()
    return either(_is_exact(surrogate, inputs), lambda: _from_coefficients(surrogate), sampled)


@compiled(light=True)
def _is_exact(chaos: Chaos, inputs: Inputs) -> Array:
    """Whether its coefficients give its shares under these inputs."""
    exact = _is_orthonormal(chaos, inputs)
    if _has_moments(chaos):
        exact &= ~jnp.any(chaos.moments().held)
    return exact


def _is_orthonormal(chaos: Chaos, inputs: Inputs) -> Array:
    """Its terms are so only under the distributions that they were made for."""
    own = chaos.basis.recurrence
    wanted = chaos_recurrence(inputs, chaos.dimension, own.shifts.shape[-2])
    pairs = zip(jax.tree.leaves(own), jax.tree.leaves(wanted), strict=True)
    sizes = (wanted.scaling.unit, wanted.scaling.inverse_spread, 1.0, 1.0)
    gaps = [jnp.abs(a - jnp.broadcast_to(b, a.shape)) for a, b in pairs]
    same = [
        jnp.all(g <= 1e-9 * jnp.broadcast_to(s, g.shape)) for g, s in zip(gaps, sizes, strict=True)
    ]
    return jnp.all(jnp.stack(same))


@compiled(light=True)
def _from_coefficients(chaos: Chaos) -> Estimate:
    if chaos.output_shape:
        return jax.vmap(_from_coefficients)(chaos)
    squares = jnp.where(chaos.diagnostics.ok, chaos.coefficients[1:] ** 2, jnp.nan)
    involved = chaos.basis.powers[1:] > 0
    alone = involved & (jnp.sum(involved, axis=1, keepdims=True) == 1)
    variance = unless_rounding(jnp.sum(squares), chaos.coefficients[0])
    parts = jnp.stack([squares @ (1.0 * terms) for terms in (alone, involved)])
    shares = parts / jnp.where(variance > 0, variance, jnp.nan)
    return Estimate(variance, shares, 0 * shares)
