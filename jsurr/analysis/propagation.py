"""The risk of a surrogate, or of any JAX function, under the inputs' distribution."""

from collections.abc import Callable
from functools import partial
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, PRNGKeyArray

from jsurr.analysis.predictors import as_predictor, over_predictions, require_finite
from jsurr.analysis.rare_tails import summarise_tail
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_key
from jsurr.core.display import Listing, Readable, wrap
from jsurr.core.outcomes import Outcomes
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.inputs.variations import moments, with_moments
from jsurr.risk.measure import Measure, as_measure
from jsurr.risk.probabilities import Probability
from jsurr.risk.sampling import as_samples, plain_resolution
from jsurr.risk.smoothing import Smoothable
from jsurr.risk.tails import quantile
from jsurr.risk.wording import as_heading, other_side
from jsurr.runtime.compiling import compiled

# A quantile or a probability is smoothed over about this share of its tail, which biases the
# gradient by under 1 %.
SMOOTHING_SHARE = 0.12
# With a larger relative error a few points decide the result, and the error itself is unreliable.
LARGEST_TAIL_ERROR = 0.25
NO_FAILURE = (
    "No point passed the limit, though the search climbed towards it. Either the output cannot "
    "pass it, or does so only in a region too small or too isolated to find."
)
UNRESOLVED = (
    "Too few points reached the tail to estimate it. Raise samples, or give a function that "
    "rises steadily towards failure."
)


class _FromTail(Readable):
    # The relative error of the tail's probability: 0 if not in doubt, inf if no point reached it.
    tail_error: Array = eqx.field(kw_only=True)

    @property
    def reason(self) -> str | None:
        """Why some figures are not to be relied on, or None."""
        errors = np.asarray(self.tail_error)
        if np.any(np.isfinite(errors) & (errors > LARGEST_TAIL_ERROR)):
            return UNRESOLVED
        return NO_FAILURE if np.any(np.isinf(errors)) else None


class Propagated(_FromTail):
    """One of each for each output. The error is that of sampling alone."""

    estimate: Array
    standard_error: Array
    measure: Measure

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.estimate.shape

    def describe(self) -> str:
        found = f"{self.estimate:.5g}, with a standard error of {self.standard_error:.2g}."
        if self.reason:
            found = f"no estimate. {self.reason}"
        advice = other_side(self.measure.tail, in_a_project=False)
        return f"{wrap(f'{as_heading(self.measure)}: {found}')}\n{advice}"


class RiskGradient(_FromTail):
    """Derivatives of a measure, of shape (d,), or (q, d) for several outputs."""

    by_mean: Array
    by_std: Array
    names: tuple[str, ...] = eqx.field(static=True)

    @property
    def outputs(self) -> tuple[int, ...]:
        return self.by_mean.shape[:-1]

    def describe(self) -> str:
        if self.reason:
            return wrap(f"No gradient. {self.reason}")
        slopes = zip(self.names, self.by_mean.tolist(), self.by_std.tolist(), strict=True)
        rows = [(name, f"{by_mean:.4g}", f"{by_std:.4g}") for name, by_mean, by_std in slopes]
        return str(Listing(("input", "by its mean", "by its std"), rows))


def propagate(
    surrogate: Callable[[Any], Any],
    inputs: Inputs,
    measure: Measure,
    *,
    key: PRNGKeyArray | None = None,
    samples: int = 2**16,
) -> Propagated:
    """Any measure of ``surrogate(x)`` when x follows ``inputs``, by adaptive importance sampling.

    It resolves probabilities of 1e-6 and below, and checks a rare tail by subset simulation. If
    neither resolves it, ``reason`` says so. The surrogate is taken as exact; ``estimate_risk``
    bounds its error too.

    Examples:
        >>> import jsurr as js
        >>> inputs = js.Inputs({"load": js.Normal(0, 1)})
        >>> rare = propagate(lambda x: x[:, 0], inputs, js.FailureProbability(4.7534))
        >>> f"{rare.estimate:.1e}"
        '1.0e-06'
    """
    found = _propagate(*_checked(surrogate, inputs, measure, key, samples))
    require_finite(found.estimate)
    return found


def risk_gradient(
    surrogate: Callable[[Any], Any],
    inputs: Inputs,
    measure: Measure,
    *,
    key: PRNGKeyArray | None = None,
    samples: int = 2**16,
) -> RiskGradient:
    """How the surrogate's measure changes with each input's mean and standard deviation.

    A normal, lognormal, Gumbel, Weibull or gamma input stays in its family. Any other is shifted
    and stretched.

    Examples:
        >>> import jsurr as js
        >>> inputs = js.Inputs({"load": js.Normal(0, 1)})
        >>> risk_gradient(lambda x: 3 * x[:, 0], inputs, js.AVaR(0.9)).by_std.round(2)
        Array([5.26], dtype=float64)
    """
    found = _risk_gradient(*_checked(surrogate, inputs, measure, key, samples))
    require_finite(found.by_mean + found.by_std)
    return found


def _checked(surrogate: Any, inputs: Any, measure: Any, key: Any, samples: Any) -> tuple[Any, ...]:
    require_x64()
    measure, inputs = as_measure(measure), as_inputs(inputs)
    return as_predictor(surrogate, inputs), inputs, measure, as_key(key), as_samples(samples)


@compiled(4, spreads=True)
def _propagate(
    surrogate: Any, inputs: Inputs, measure: Measure, key: PRNGKeyArray, samples: int
) -> Propagated:
    def summarise(outcomes: Outcomes) -> tuple[Array, Array]:
        return measure.unit_sign * outcomes.evaluate(measure), outcomes.standard_error(measure)

    def analyse(predict: Callable[[Array], Array]) -> Propagated:
        (estimate, error), tail_error = summarise_tail(
            summarise, predict, inputs, measure, samples, key
        )
        if isinstance(measure, Probability):
            # Then only the points that were drawn without adaptation say how small it is.
            unknown = (tail_error > LARGEST_TAIL_ERROR) | (error == 0)
            error = jnp.where(unknown, jnp.maximum(error, plain_resolution(samples)), error)
        return Propagated(estimate, error, measure, tail_error=tail_error)

    return over_predictions(analyse, surrogate, inputs)


@compiled(4, spreads=True)
def _risk_gradient(
    surrogate: Any, inputs: Inputs, measure: Measure, key: PRNGKeyArray, samples: int
) -> RiskGradient:
    def risk(means: Array, stds: Array, predict: Callable[[Array], Array]) -> tuple[Array, Array]:
        moved = inputs.replaced(tuple(map(with_moments, inputs.distributions, means, stds)))
        summarise = partial(_differentiable, measure)
        return summarise_tail(summarise, predict, moved, measure, samples, key)

    means, stds = (
        jnp.stack(each) for each in zip(*map(moments, inputs.distributions), strict=True)
    )

    def analyse(predict: Callable[[Array], Array]) -> RiskGradient:
        (by_mean, by_std), tail_error = jax.grad(risk, (0, 1), has_aux=True)(means, stds, predict)
        return RiskGradient(by_mean, by_std, inputs.names, tail_error=tail_error)

    return over_predictions(analyse, surrogate, inputs)


def _differentiable(measure: Measure, outcomes: Outcomes) -> Array:
    """The measure, smoothed if its own gradient is 0 or rests on one value."""
    if not isinstance(measure, Smoothable):
        return measure.unit_sign * outcomes.evaluate(measure)
    values, weights = outcomes.pooled()
    tail = jnp.clip(measure.tail_share(values, weights), 1e-12, 1 - 1e-3)
    step = SMOOTHING_SHARE * jnp.minimum(tail, 1 - tail)
    width = quantile(values, weights, 1 - tail + step) - quantile(values, weights, 1 - tail - step)
    return measure.evaluate_smoothed(values, weights, jax.lax.stop_gradient(width / 2 + 1e-100))
