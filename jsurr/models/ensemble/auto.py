"""``Auto``: a portfolio that suits the runs, blended by how well each member predicts them."""

import dataclasses
from typing import Self

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsurr.checks.values import as_choice, is_traced
from jsurr.core.given import ModelOfRuns
from jsurr.data.padding import padded_size
from jsurr.data.repeats import Repeats
from jsurr.data.runs import Runs
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.ensemble.blend import Blend
from jsurr.models.ensemble.local_variance import LocalVariance, VarianceField
from jsurr.models.ensemble.members import MOST_EXACT_RUNS, Expected
from jsurr.models.ensemble.outliers import are_confirmed, left_out_of, suspects
from jsurr.models.ensemble.portfolio import Portfolio, fit_portfolio, limits_of, shape_of_means
from jsurr.models.polynomial.sparse_pce import SparsePCE
from jsurr.models.wrappers.in_range import Clipped, as_range, check_range, limits
from jsurr.models.wrappers.log_output import require_positive
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.runtime.branching import try_again
from jsurr.runtime.compiling import compiled
from jsurr.trees import with_fields

# A positive output that is not modelled by its logarithm stays above this share of its least run.
LEAST_SHARE = 0.1


class Auto(ModelOfRuns[Blend]):
    """The model to use when you do not know which suits. It has nothing to tune.

    It blends several forms of Kriging and a sparse PCE. It looks for a logarithmic scale, a floor
    or ceiling, a jump, repeats and unconverged runs, and its variance follows the local error. The
    members are weighted by a quick, optimistic form of leave-one-out; ``cross_validate(Auto(), x,
    y)`` repeats all of that in each fold, and gives the honest error.

    Args:
        inputs: the distributions, if known. They give the sparse PCE its polynomials.
        low: the least value that the output can take, if known.
        high: the largest.
        log: whether to model the logarithm of the output. None leaves that to the runs.
    """

    inputs: Inputs | None
    low: float | None
    high: float | None
    log: bool | None = eqx.field(static=True)
    expected: Expected = eqx.field(static=True, repr=False)

    def __init__(
        self,
        inputs: Inputs | None = None,
        low: float | None = None,
        high: float | None = None,
        log: bool | None = None,
    ) -> None:
        self.inputs = None if inputs is None else as_inputs(inputs)
        self.low, self.high = as_range(low, high)
        self.log, self.expected = as_choice("log", log, (None, False, True)), Expected()

    def suited_to(self, runs: Runs) -> Self:
        if is_traced(runs):
            return self
        columns = runs.y.reshape(len(runs.y), -1)
        limited, jumps, points = _survey(Runs(runs.x, columns, runs.weights))
        size = min(padded_size(int(points.max())), len(runs.x))
        expected = Expected(not limited.all(), bool(limited.any()), bool(jumps.any()), size)
        return with_fields(self, expected=expected)

    def fit_runs(self, runs: Runs) -> Blend:
        size = min(self.expected.points or len(runs.x), len(runs.x))
        repeats, y = Repeats.of(runs, size), runs.filled()[1]

        def without(left_out: Array) -> Portfolio:
            return fit_portfolio(self.inputs, self.expected, self.log, repeats, y, left_out)

        def next_try(first: Portfolio) -> tuple[Array, Array]:
            return jnp.any(found := suspects(first)), found

        fitted = try_again(without, jnp.zeros(size, bool), next_try, are_confirmed)
        blend = self._blend(fitted, repeats, y)
        found = dataclasses.replace(blend.diagnostics, runs=jnp.sum(repeats.counts))
        found = check_range(found, runs, *limits(self.low, self.high))
        if self.log:
            found = require_positive(found, runs.y, runs.weights)
        return blend.with_diagnostics(found)

    def _blend(self, fitted: Portfolio, repeats: Repeats, y: Array) -> Blend:
        """Each member gets the blend's local variance, and the output's scale and range."""
        runs, (predictions, variances, _, tested) = fitted.runs, fitted.screening
        scores = (runs.y - predictions) ** 2 * safe_reciprocal(variances)
        counted = 1.0 * (tested & (fitted.shape.sides == 0) & (variances > 0))
        factor = VarianceField.of(runs.x, predictions, scores, counted)
        outliers = left_out_of(fitted, repeats)
        ends = self._range(fitted, repeats.means(y), jnp.min(y))
        members = []
        for member in fitted.members:
            local = LocalVariance(member.diagnostics, member, factor, fitted.noise, outliers)
            members.append(Clipped(member.diagnostics, local, *ends, 1.0 * fitted.is_log))
        return Blend.of(fitted.labels, members, fitted.weights, None)

    def _range(self, fitted: Portfolio, means: Array, least: Array) -> tuple[Array, Array]:
        """The narrowest of what was stated, what the runs sit on, and what keeps y positive."""
        (low, high), (floor, ceiling) = (
            limits(self.low, self.high),
            limits_of(means, fitted.shape.sides),
        )
        needs_holding = fitted.shape.is_positive & ~fitted.is_log
        floor = jnp.where(needs_holding, LEAST_SHARE * least, floor)
        return jnp.maximum(low, floor), jnp.minimum(high, ceiling)

    def workspace(self, runs: int, dimension: int) -> int:
        points = min(self.expected.points or runs, runs, MOST_EXACT_RUNS)
        return 4 * points * points * (dimension + 6) + SparsePCE().workspace(runs, dimension)


@compiled(light=True, to_numpy=True)
def _survey(runs: Runs) -> tuple[np.ndarray, ...]:
    """For each output: whether it has a limit, whether it jumps, and its distinct points."""

    def of_output(y: Array) -> tuple[Array, ...]:
        own = runs._replace(y=y)
        repeats = Repeats.of(own, len(y))
        shape = shape_of_means(repeats, own.filled()[1], repeats.counts)
        return shape.has_limit, shape.has_jump, jnp.count_nonzero(repeats.counts)

    return jax.lax.map(of_output, runs.y.T)
