"""``Calibrated``: any model, lifted until its risk bounds the real system's."""

from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array

from jsurr.bounds.covering import check_coverage, check_units
from jsurr.bounds.margin import margin
from jsurr.bounds.plausible import plausible_values
from jsurr.bounds.support import check_failed_runs, check_support
from jsurr.bounds.tail_data import TailData, collect_tail_data, of_similar_runs
from jsurr.bounds.validated_fit import ValidatedFit, validate_fit
from jsurr.checks.values import as_confidence
from jsurr.core.fitting import as_model
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import Model
from jsurr.core.outcomes import Outcomes, sample_outcomes
from jsurr.core.wrapper import Shifted
from jsurr.data.folds import as_folds
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.design_variables import as_design
from jsurr.inputs.joint import Inputs, as_inputs, inputs_within
from jsurr.risk.measure import Measure
from jsurr.risk.probabilities import Probability
from jsurr.risk.quadrangles import Mean
from jsurr.risk.tails import AtLevel

SAMPLES = 2**14
# With no distribution, this share of the probability lies at runs that are moved this many times
# as far from their centre. That is a little more than a sample of a normal one leaves beyond it.
STRETCHED_SHARE, STRETCH = 0.3, 1.5


def as_bounded_measure(measure: Any) -> Measure:
    if not isinstance(measure, AtLevel | Mean | Probability):
        found = getattr(measure, "label", type(measure).__name__)
        raise JsurrError(
            f"Runs cannot bound {found} for the real system. Use js.AVaR(0.9), js.Quantile(0.9), "
            "js.Mean(), js.FailureProbability(limit) or js.BufferedFailureProbability(limit)."
        )
    return measure


def tail_data_under(
    validated: ValidatedFit,
    runs: Runs,
    inputs: Inputs,
    measures: Sequence[Measure],
    sample: tuple[Array, Outcomes],
    design: Array | None = None,
) -> TailData:
    """For measures of one tail. Each step is compiled apart, so most survive a change of model."""
    seen = collect_tail_data(validated, runs, measures[0].sign, *sample)
    if design is not None:
        seen = of_similar_runs(seen, measures)
    found = check_failed_runs(seen.diagnostics, validated.surrogate, runs, measures[0].sign)
    found = check_units(found, runs.x, validated.tested, plausible_values(inputs))
    covering, failures = validated.tested, validated.failures
    if failures is not None:
        # Where runs are known to fail, there is no result to miss.
        covering = covering | ((failures.is_local > 0) & (runs.weights > 0) & (runs.y != runs.y))
    found = check_coverage(found, runs.x, covering, validated.draw_of_row, inputs)
    return seen._replace(diagnostics=found)


class CalibratedSurrogate(Shifted):
    """Its ``shift`` is the margin."""


class Calibrated(ModelOfRuns[CalibratedSurrogate]):
    """``model`` plus the margin of ``estimate_risk``, so that its risk bounds the real system's.

    Where the runs support no bound, the fit fails and says why.

    Args:
        model: any model.
        criterion: an AVaR, a quantile, the mean, or a plain or buffered failure probability.
        confidence: the chance that the surrogate's measure is not below the true one.
        inputs: the distribution that the bound is for. By default it is the model's own, and if
            the model has none, the one that the runs were drawn from.
        folds: how many refits test the model. See ``estimate_risk``.
    """

    model: Model
    criterion: Measure
    confidence: float
    inputs: Inputs | None
    folds: int | None = eqx.field(static=True)

    def __init__(
        self,
        model: Model,
        criterion: Measure,
        confidence: float = 0.95,
        *,
        inputs: Inputs | None = None,
        folds: int | None = None,
    ) -> None:
        self.model, self.criterion = as_model(model), as_bounded_measure(criterion)
        self.confidence, self.folds = as_confidence(confidence), as_folds(folds)
        self.inputs = None if inputs is None else as_inputs(inputs)

    def fit_runs(self, runs: Runs) -> CalibratedSurrogate:
        validated = validate_fit(self.model, runs, self.folds)
        inputs, sign = self._inputs(runs.x.shape[1]), self.criterion.sign
        if inputs is None:
            x, _, weights = runs.filled()
            points = jnp.vstack([x, x + (STRETCH - 1) * (x - (weights @ x)[None])])
            shares = jnp.append((1 - STRETCHED_SHARE) * weights, STRETCHED_SHARE * weights)
            outcomes = Outcomes(sign * validated.surrogate(points)[None], shares[None])
            seen = collect_tail_data(validated, runs, sign, points[None], outcomes)
            found = check_failed_runs(seen.diagnostics, validated.surrogate, runs, sign)
            seen = seen._replace(diagnostics=found)
        else:
            as_design(inputs, None)
            measures, key = [self.criterion], jax.random.key(0)
            sample = sample_outcomes(validated.surrogate, inputs, measures, SAMPLES, key)
            seen = tail_data_under(validated, runs, inputs, measures, sample)
        level = (self.criterion.tail_share(*seen.outcomes.pooled()), jnp.asarray(self.confidence))
        shift = sign * margin(seen, *level).total
        return CalibratedSurrogate(check_support(seen, *level), validated.surrogate, shift)

    def _inputs(self, dimension: int) -> Inputs | None:
        if self.inputs is not None:
            return self.inputs.matching(dimension)
        return next((own for own in inputs_within(self.model) if len(own) == dimension), None)

    def workspace(self, runs: int, dimension: int) -> int:
        return 2 * self.model.workspace(runs, dimension) + 8 * SAMPLES * dimension

    @property
    def label(self) -> str:
        return f"{self.model.label} calibrated for {self.criterion.label}"
