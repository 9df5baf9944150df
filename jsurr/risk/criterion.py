"""What a conservative surrogate must not under-estimate."""

import abc

import equinox as eqx
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.numerics.checks import as_choice, is_traced


class Criterion(eqx.Module):
    """A risk measure or a dominance order.

    ``tail="upper"`` makes large outputs the bad ones, and ``"lower"`` small ones. A subclass
    knows only of the upper tail: it gets the values multiplied by ``sign``.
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

    def margin(self, predictions: Array, y: Array, weights: Array) -> Scalar:
        """How far all predictions could move together to the good side."""
        return self.upper_margin(self.sign * predictions, self.sign * y, weights)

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
