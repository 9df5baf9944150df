"""What a conservative surrogate must not under-estimate."""

import abc
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_choice, is_traced
from jsurr.errors import JsurrError
from jsurr.risk.weighted import as_weighted_sample, without_absent_rows
from jsurr.runtime.compiling import compiled


class Criterion(eqx.Module):
    """A risk measure or a dominance order.

    ``tail="upper"`` makes large outputs the bad ones, and ``"lower"`` small ones.

    ``margin``, and calling a measure, take any relative weights. The methods that a subclass
    implements, such as ``upper_margin`` and ``evaluate``, are not for calling: they get finite
    values multiplied by ``sign``, and weights that sum to 1.
    """

    tail: str = eqx.field(static=True, default="upper", kw_only=True)

    def __check_init__(self) -> None:
        as_choice("tail", self.tail, ("upper", "lower"))

    @property
    def sign(self) -> float:
        return 1.0 if self.tail == "upper" else -1.0

    @abc.abstractmethod
    def upper_margin(
        self, predictions: Float[Array, " n"], y: Float[Array, " n"], weights: Float[Array, " n"]
    ) -> Scalar:
        """How far all predictions could drop together and still be conservative for ``y``.

        It is exact, in the units of ``y``, and negative when they must rise by that much.
        ``weights`` sum to 1, and every value is finite.
        """

    def margin(self, predictions: Any, y: Any, weights: Any = None) -> Array:
        """How far all predictions could move together to the good side, for each column.

        ``weights`` are relative. The result allows for rounding, so that the criterion holds
        after a move of exactly this size.
        """
        predictions, _ = as_weighted_sample("predictions", predictions, weights)
        y, weights = as_weighted_sample("y", y, weights)
        if predictions.shape != y.shape:
            raise JsurrError(
                f"y has shape {y.shape}, but the predictions have {predictions.shape}."
            )
        return _margins(self, predictions, y, weights)

    def least_shift(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        """The constant that a conservative fit adds: the one of least squared error that holds."""
        return jnp.maximum(-self.upper_margin(predictions, y, weights), weights @ (y - predictions))

    def training_goal(self, y: Array, weights: Array) -> "Criterion":
        """The criterion to fit for, which implies this one on these runs."""
        return self

    @property
    def label(self) -> str:
        return self._labelled()

    def _labelled(self, setting: float | None = None, word: str = "") -> str:
        shown = "" if setting is None or is_traced(setting) else f"{word} {setting:g}"
        return f"{type(self).__name__}{shown}{', lower tail' * (self.tail == 'lower')}"


def summation_rounding(predictions: Array, y: Array, weights: Array) -> Scalar:
    """How far a weighted mean of either can move when its terms are added in another order."""
    size = jnp.max(jnp.abs(y) + jnp.abs(predictions - y))
    return (16 + 4 * jnp.sqrt(jnp.sum(weights > 0))) * EPSILON * size


def less_allowance(margin: Scalar, allowance: Scalar) -> Scalar:
    """A smaller margin with the same verdict: one that holds stays at least 0."""
    return jnp.where(margin >= 0, jnp.maximum(margin - allowance, 0.0), margin - allowance)


@compiled(light=True)
def _margins(criterion: Criterion, predictions: Array, y: Array, weights: Array) -> Array:
    shares = weights / jnp.sum(weights)

    def of_column(predictions: Array, y: Array) -> Scalar:
        predictions = criterion.sign * without_absent_rows(predictions, weights)
        y = criterion.sign * without_absent_rows(y, weights)
        margin = criterion.upper_margin(predictions, y, shares)
        allowance = _allowance(*jax.lax.stop_gradient((criterion, margin, predictions, y, shares)))
        finite = jnp.all(jnp.isfinite(predictions) & jnp.isfinite(y))
        return jnp.where(finite, less_allowance(margin, allowance), jnp.nan)

    return of_column(predictions, y) if y.ndim == 1 else jax.vmap(of_column, 1)(predictions, y)


def _allowance(
    criterion: Criterion, margin: Scalar, predictions: Array, y: Array, weights: Array
) -> Scalar:
    """For rounding. A criterion may magnify that, as a variance does, so the move is tried."""

    def too_small(allowance: Scalar) -> Array:
        moved = predictions - less_allowance(margin, allowance)
        fails = criterion.upper_margin(moved, y, weights) < 0
        return fails & (allowance > 0) & jnp.isfinite(margin + allowance)

    start = summation_rounding(predictions, y, weights)
    return jax.lax.while_loop(too_small, lambda allowance: 2 * allowance, start)
