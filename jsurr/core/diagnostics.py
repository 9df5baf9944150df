"""What a fit reports about itself. Failure is data, so that it survives ``jit`` and ``vmap``."""

import dataclasses
import enum

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from jsurr.errors import FitError
from jsurr.numerics.checks import is_traced
from jsurr.numerics.trees import select


class Failure(enum.IntEnum):
    NONE = 0
    INVALID_DATA = 1
    TOO_FEW_RUNS = 2
    MISSES_DATA = 3
    NOT_FINITE = 4
    NOT_CONSERVATIVE = 5
    NOT_POSITIVE = 6
    NOT_CONVERGED = 7


_MESSAGES = {
    Failure.INVALID_DATA: "x has NaN, x or y has infinity, or a weight is negative or not finite",
    Failure.TOO_FEW_RUNS: (
        "it has {runs:.0f} usable runs and needs at least {required_runs:.0f}. "
        "Add runs, or choose a model with fewer terms"
    ),
    Failure.MISSES_DATA: (
        "it was told to interpolate but misses row {worst_row:.0f} (counted from 0), whose "
        "nearest neighbour is row {nearest_row:.0f}. Let it estimate the noise, or narrow "
        "its kernel"
    ),
    Failure.NOT_FINITE: (
        "the arithmetic overflowed or met a singular matrix. Rescale values beyond 1e150, "
        "or leave the model's settings at their defaults"
    ),
    Failure.NOT_CONSERVATIVE: "rounding defeated the certificate. Choose a lower degree",
    Failure.NOT_POSITIVE: (
        "y is not positive in row {worst_row:.0f} (counted from 0), so it has no logarithm. "
        "Use js.WarpedKriging() or js.Auto(), which take any y"
    ),
    Failure.NOT_CONVERGED: (
        "the search for its parameters met NaN or a plateau, or did not settle. Give initial "
        "values nearer the answer, a penalty, or more max_steps"
    ),
}


class Diagnostics(eqx.Module):
    """Every field is a float, since integer leaves would break ``jax.grad`` over a surrogate."""

    failure: Array  # a Failure code
    runs: Array  # rows that took part
    required_runs: Array
    failed_runs: Array  # rows left out because y is NaN
    worst_row: Array  # these two are set by the failures that name a row
    nearest_row: Array

    @classmethod
    def of(cls, runs: ArrayLike, required_runs: ArrayLike) -> "Diagnostics":
        runs, required_runs = jnp.asarray(runs, float), jnp.asarray(required_runs, float)
        zero = jnp.zeros(())
        fine = cls(zero, runs, required_runs, zero, zero, zero)
        return fine.failing(Failure.TOO_FEW_RUNS, runs < required_runs)

    @property
    def ok(self) -> Array:
        return self.failure == 0

    @property
    def saturated(self) -> Array:
        """No run is spare. A polynomial then interpolates, and its errors elsewhere explode."""
        return self.runs == self.required_runs

    def failing(self, failure: Failure, condition: ArrayLike) -> "Diagnostics":
        """Record ``failure`` if the condition holds and nothing failed before."""
        code = jnp.where(self.ok & condition, float(failure), self.failure)
        return dataclasses.replace(self, failure=code)

    def unless_failed(self, later: "Diagnostics") -> "Diagnostics":
        """These diagnostics, or those of a later step if that step is the first to fail."""
        return select(self.ok & ~later.ok, later, self)

    def worst(self) -> "Diagnostics":
        """From a batch: one that failed if any did, with the fewest spare runs."""
        spare = self.runs - self.required_runs
        index = jnp.argmin(jnp.where(self.ok | jnp.all(self.ok), spare, -jnp.inf))
        return jax.tree.map(lambda leaf: leaf[index], self)

    def reason(self, output: tuple[int, ...] = ()) -> str | None:
        """Why the fit failed, in words, or None."""
        fields = {name: np.asarray(value)[output] for name, value in vars(self).items()}
        message = _MESSAGES.get(Failure(int(fields["failure"])))
        return message and message.format(**fields)

    def raise_failure(self, subject: str) -> None:
        """Raise for the first failed output. Does nothing under tracing."""
        if not is_traced(self) and np.asarray(self.failure).any():
            output = tuple(np.argwhere(np.asarray(self.failure))[0])
            which = f" for output {output[0]}" if output else ""
            raise FitError(f"{subject} failed{which}: {self.reason(output)}.")
