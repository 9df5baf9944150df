"""What a fit reports about itself. Failure is data, so that it survives ``jit`` and ``vmap``."""

import dataclasses
import enum
from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, ArrayLike

from jsurr.checks.values import is_traced
from jsurr.errors import FitError
from jsurr.trees import select


class Failure(enum.IntEnum):
    """The codes in ``diagnostics.failure``. ``diagnostics.reason()`` puts one in words."""

    NONE = 0
    INVALID_DATA = 1
    TOO_FEW_RUNS = 2
    MISSES_DATA = 3
    NOT_FINITE = 4
    NOT_CONSERVATIVE = 5
    NOT_POSITIVE = 6
    NOT_CONVERGED = 7
    NOT_A_LEVEL = 8
    OUT_OF_RANGE = 9
    # The rest are the reasons why the runs support no bound on the true risk. Saved files hold
    # these codes, so none may change.
    CONSTANT_OUTPUT = 100
    FAILED_IN_TAIL = 101
    RANGE_NOT_COVERED = 102
    SPACE_NOT_COVERED = 103
    HEAVY_TAIL = 104
    POOR_MODEL = 105
    TAIL_NOT_REACHED = 106
    TAIL_UNSETTLED = 107
    ALL_RUNS_BEYOND = 108
    NOT_A_SAMPLE = 109
    ROWS_IN_ORDER = 110
    ROWS_CONVERGE = 111
    ROWS_IN_CLUMPS = 112
    TOO_FEW_DRAWS = 113
    RUNS_OUTSIDE = 114
    LIMIT_OUT_OF_REACH = 115
    ONE_AT_A_TIME = 116


_NO_SAMPLE = (
    "so they are not a random sample, and do not say how likely each case is. Give the inputs' "
    "distributions with --problem; or, if the rows are a random sample after all, say so with "
    "--random-sample (random_sample=True in Python)"
)
# What was found, and a remedy that suits any model. A risk estimate adds those that depend on it.
_MESSAGES = {
    Failure.INVALID_DATA: "x has NaN, x or y has infinity, or a weight is negative or not finite",
    Failure.TOO_FEW_RUNS: (
        "it has {runs:.0f} usable runs and needs at least {required_runs:.0f}. "
        "Add runs at new points, or leave out inputs or terms"
    ),
    Failure.MISSES_DATA: (
        "it was told to interpolate but misses row {worst_row:.0f} (counted from 0), whose "
        "nearest neighbour is row {nearest_row:.0f}. Let it estimate the noise, or narrow "
        "its kernel"
    ),
    Failure.NOT_FINITE: (
        "the arithmetic overflowed or met a singular matrix. Rescale any values beyond 1e150, "
        "and check any settings that you gave the model"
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
    Failure.NOT_A_LEVEL: (
        "in row {worst_row:.0f} (counted from 0), a category holds none of its levels. Number "
        "them 0, 1, 2 and so on"
    ),
    Failure.OUT_OF_RANGE: (
        "y lies outside its stated range in row {worst_row:.0f} (counted from 0). Correct the "
        "range or its units, or mark that run as failed with NaN"
    ),
    Failure.CONSTANT_OUTPUT: (
        "every run has the same output, which says nothing of how large a rare one can be. "
        "Add runs under harsher conditions"
    ),
    Failure.FAILED_IN_TAIL: (
        "the failed runs cluster where the model predicts the worst outputs ({figure:.0f} of the "
        "{failed_runs:.0f}), so the others hide the tail. Repair and repeat those runs"
    ),
    Failure.RANGE_NOT_COVERED: (
        "the runs do not cover the inputs' distribution: a range of {input} that holds "
        "{figure:.0%} of its probability has no run. Check the distributions and their units, or "
        "add runs from a Latin hypercube of them"
    ),
    Failure.SPACE_NOT_COVERED: (
        "the runs do not cover the inputs' distribution: {figure:.0%} of it lies further from "
        "any run than the runs lie from each other. Add runs from a Latin hypercube of the inputs"
    ),
    Failure.ONE_AT_A_TIME: (
        "the runs move one input at a time, so they do not show how the inputs act together. Add "
        "runs from a Latin hypercube of the inputs"
    ),
    Failure.RUNS_OUTSIDE: (
        "{input} lies far outside its stated distribution in {figure:.0f} of the runs, first in "
        "run {worst_row:.0f} (counted from 0). Give the runs and the distribution the same units, "
        "or leave out those runs"
    ),
    Failure.HEAVY_TAIL: (
        "the output has a heavy tail (its skewness is {figure:.1f}), and much of the risk may lie "
        "beyond the runs. Add runs"
    ),
    Failure.POOR_MODEL: (
        "the model predicts little better than the mean: its held-out error is {figure:.0%} of "
        "the output's standard deviation. Add runs, or an input that is missing"
    ),
    Failure.TAIL_NOT_REACHED: (
        "the level is too far in the tail: too few of the {runs:.0f} runs reach it. Choose a less "
        "extreme one"
    ),
    Failure.TOO_FEW_DRAWS: (
        "the {runs:.0f} runs are only {figure:.0f} independent draws, since a repeated point or a "
        "group counts once, and too few of those reach the tail. Choose a less extreme level, or "
        "run new points or groups if the output can go that far"
    ),
    Failure.LIMIT_OUT_OF_REACH: (
        "the limit lies beyond all the outcomes that the runs point to, and runs cannot measure "
        "so small a chance. Check the limit, its units and its side, or bound a quantile to see "
        "how near the output comes"
    ),
    Failure.ALL_RUNS_BEYOND: (
        "the runs do not cover the inputs' distribution: every one is harsher than the outcomes "
        "in question. Add runs from a Latin hypercube of the inputs"
    ),
    Failure.NOT_A_SAMPLE: f"the runs are a grid or a sweep, {_NO_SAMPLE}",
    Failure.ROWS_IN_ORDER: (
        f"the runs drift or follow each other along the table, as an optimiser's do, {_NO_SAMPLE}"
    ),
    Failure.ROWS_CONVERGE: f"the runs close in on one point, as an optimiser's do, {_NO_SAMPLE}",
    Failure.ROWS_IN_CLUMPS: (
        f"the runs come in tight clumps, as finite differences or batches do, {_NO_SAMPLE}"
    ),
    Failure.TAIL_UNSETTLED: (
        "the surrogate's tail is so heavy that its average does not settle in a sample, and may "
        "be infinite. Ask for a quantile or a failure probability"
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
    figure: Array  # and these by those that quote a measurement, or name an input
    column: Array

    @classmethod
    def of(cls, runs: ArrayLike, required_runs: ArrayLike) -> "Diagnostics":
        runs, required_runs = jnp.asarray(runs, float), jnp.asarray(required_runs, float)
        zero = jnp.zeros(())
        fine = cls(zero, runs, required_runs, zero, zero, zero, zero, zero)
        return fine.failing(Failure.TOO_FEW_RUNS, runs < required_runs)

    @property
    def ok(self) -> Array:
        return self.failure == 0

    @property
    def saturated(self) -> Array:
        """No run is spare. A polynomial then interpolates, and its errors elsewhere explode."""
        return self.runs == self.required_runs

    def failing(
        self, failure: Failure | Array, condition: ArrayLike, **details: ArrayLike
    ) -> "Diagnostics":
        """Record ``failure`` and its details if the condition holds and nothing failed before."""
        failed = dataclasses.replace(self, failure=jnp.asarray(failure, float), **details)
        return select(self.ok & condition, jax.lax.stop_gradient(failed), self)

    def unless_failed(self, later: "Diagnostics") -> "Diagnostics":
        """These diagnostics, or those of a later step if that step is the first to fail."""
        return select(self.ok & ~later.ok, later, self)

    def worst(self) -> "Diagnostics":
        """From a batch: one that failed if any did, with the fewest spare runs."""
        spare = self.runs - self.required_runs
        index = jnp.argmin(jnp.where(self.ok | jnp.all(self.ok), spare, -jnp.inf))
        return jax.tree.map(lambda leaf: leaf[index], self)

    def reason(self, output: tuple[int, ...] = (), inputs: Sequence[str] = ()) -> str | None:
        """Why the fit failed, in words, or None."""
        fields = {name: np.asarray(value)[output] for name, value in vars(self).items()}
        message = _MESSAGES.get(Failure(int(fields["failure"])))
        column = int(fields["column"])
        named = f'"{inputs[column]}"' if inputs else f"input {column} (counted from 0)"
        return message and message.format(**fields, input=named)

    def raise_failure(self, subject: str) -> None:
        """Raise for the first failed output. Does nothing under tracing."""
        if not is_traced(self) and np.asarray(self.failure).any():
            output = tuple(np.argwhere(np.asarray(self.failure))[0])
            which = f" for output {output[0]}" if output else ""
            raise FitError(f"{subject} failed{which}: {self.reason(output)}.")
