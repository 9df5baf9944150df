"""What a conservative surrogate must not under-estimate."""

import abc

import equinox as eqx
from jaxtyping import Array, Float, Scalar


class Criterion(eqx.Module):
    """A risk measure or a dominance order. Large outputs are the bad ones."""

    @abc.abstractmethod
    def margin(
        self, predictions: Float[Array, " n"], y: Float[Array, " n"], weights: Float[Array, " n"]
    ) -> Scalar:
        """How far all predictions could drop together and still be conservative for ``y``.

        It is exact, in the units of ``y``, and negative when they must rise by that much.
        ``weights`` sum to 1, and every value is finite.
        """

    @property
    def label(self) -> str:
        return type(self).__name__
