"""The base class of everything that can be fitted."""

import abc
from typing import Generic, NamedTuple, Self

import equinox as eqx
import jax
from jaxtyping import Array, Float
from typing_extensions import TypeVar

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.surrogate import Surrogate
from jsurr.data.runs import Runs
from jsurr.trees import map_inner

# The class of what a model fits.
Fitted = TypeVar("Fitted", bound=Surrogate, covariant=True, default=Surrogate)


class HeldOut(NamedTuple):
    """``y`` minus its held-out prediction, and the diagnostics of the worst refit."""

    errors: Float[Array, " n"]
    diagnostics: Diagnostics
    scores: Float[Array, " n"] | None = None  # the errors in the refits' own standard deviations


class Model(eqx.Module, Generic[Fitted]):
    """Settings only. A subclass implements ``train``; the rest is optional.

    The methods get one output, finite values, and weights that sum to 1. A row of weight 0
    must have no effect at all: cross-validation and failed runs rely on that.
    """

    @abc.abstractmethod
    def train(
        self, x: Float[Array, "n d"], y: Float[Array, " n"], weights: Float[Array, " n"]
    ) -> Fitted:
        """Fit, as a pure JAX function. Raise for bad shapes; put the rest in the diagnostics."""

    def fit_runs(self, runs: Runs) -> Fitted:
        """``train`` on one output's runs as they are, the absent and failed ones included."""
        return self.train(*runs.filled())

    def frozen(self, dimension: int) -> Self:
        """The model with a snapshot of any function that it was given, as each fit starts."""
        return map_inner(lambda inner: inner.frozen(dimension), self, Model)

    def leave_one_out(
        self, x: Float[Array, "n d"], y: Float[Array, " n"], weights: Float[Array, " n"]
    ) -> HeldOut | None:
        """A closed form that equals the refits, or None."""
        return None

    def workspace(self, runs: int, dimension: int) -> int:
        """About how many floats one fit holds at a time. It sizes the batches of refits."""
        return 4 * runs * runs

    @property
    def can_shard(self) -> bool:
        """Whether its fits can run within ``shard_map``, and so be split among devices."""
        parts = jax.tree.leaves(self, is_leaf=lambda n: n is not self and isinstance(n, Model))
        return all(part.can_shard for part in parts if isinstance(part, Model))

    @property
    def label(self) -> str:
        """A short name for leaderboards and messages."""
        return type(self).__name__
