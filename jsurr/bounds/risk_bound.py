"""``estimate_risk``: a risk figure, and a bound on it that holds for the real system."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, TypedDict, Unpack, overload

import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import Array, PRNGKeyArray, Scalar

from jsurr.bounds.calibrated import SAMPLES, as_bounded_measure, tail_data_under
from jsurr.bounds.failed_runs import fit_failures, share_failed, with_results
from jsurr.bounds.margin import margin
from jsurr.bounds.randomness import Sample, survey_rows
from jsurr.bounds.risk_estimate import RiskEstimate
from jsurr.bounds.support import (
    are_too_few,
    check_failed_runs,
    check_reach,
    check_spread,
    check_support,
)
from jsurr.bounds.tail_data import TailData
from jsurr.bounds.validated_fit import ValidatedFit, validate_fit
from jsurr.checks.precision import EPSILON
from jsurr.checks.values import as_choice, as_confidence, as_key, as_names, is_traced
from jsurr.core.diagnostics import Failure
from jsurr.core.fitting import as_model, fit_checked
from jsurr.core.model import Model
from jsurr.core.outcomes import Outcomes, sample_outcomes, with_noise
from jsurr.core.outputs import needs_of_refits, over_outputs
from jsurr.core.padding import pad
from jsurr.core.surrogate import Surrogate
from jsurr.data.arguments import as_runs
from jsurr.data.draws import effective_draws, shares_by_draw
from jsurr.data.folds import Folds, as_folds
from jsurr.data.padding import pad_runs, padded_size
from jsurr.data.runs import Runs, fill_absent
from jsurr.data.stand_ins import without_stand_ins
from jsurr.data.ties import reject_unstated_ties
from jsurr.errors import JsurrError
from jsurr.inputs.design_variables import as_design, at_design
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.numerics.scaling import safe_sqrt
from jsurr.risk.confidence import sample_bound
from jsurr.risk.measure import Measure
from jsurr.risk.probabilities import FailureProbability, Probability
from jsurr.risk.quadrangles import Mean
from jsurr.risk.sampling import REPLICATES, as_samples
from jsurr.risk.tails import AVaR, Quantile
from jsurr.runtime.compiling import compiled, stepwise
from jsurr.runtime.threads import blas_threads_for

# Sampling the surrogate is cheap, so it gets only this share of the chance of a miss.
SAMPLING_SHARE = 0.1
# An average has settled if its standard error is below this share of its distance from the mean,
# or of the mean deviation.
SETTLED = 0.05


class _Options(TypedDict, total=False):
    key: PRNGKeyArray | None
    design: Mapping[str, float] | None
    weights: Any
    folds: int | None
    groups: Any
    random_sample: bool
    failed: Sequence[float] | str
    samples: int


@overload
def estimate_risk(
    model: Model,
    x: Any,
    y: Any,
    inputs: Inputs | None,
    measure: Measure,
    confidence: float = ...,
    **options: Unpack[_Options],
) -> RiskEstimate: ...
@overload
def estimate_risk(
    model: Model,
    x: Any,
    y: Any,
    inputs: Inputs | None,
    measure: Sequence[Measure],
    confidence: float = ...,
    **options: Unpack[_Options],
) -> list[RiskEstimate]: ...
def estimate_risk(
    model: Model,
    x: Any,
    y: Any,
    inputs: Inputs | None,
    measure: Measure | Sequence[Measure],
    confidence: float = 0.95,
    *,
    key: PRNGKeyArray | None = None,
    design: Mapping[str, float] | None = None,
    weights: Any = None,
    folds: int | None = None,
    groups: Any = None,
    random_sample: bool = False,
    failed: Sequence[float] | str = (),
    samples: int = SAMPLES,
) -> RiskEstimate | list[RiskEstimate]:
    """Fit ``model``, estimate the real system's risk, and bound it. Returns a ``RiskEstimate``.

    Args:
        model: any model. ``Auto(inputs)`` usually gives the tightest bound.
        x: the runs' inputs: a random or Latin sample of ``inputs``, or a design over a wider box.
        y: their outputs, with NaN for a run that failed. The figures are for the cases that give
            a result, and ``no_result`` is the share that do not.
        inputs: the distribution of the real inputs. With None, the rows count as a random sample,
            unless they look like a sweep or an optimiser's history.
        measure: an AVaR, a quantile, the mean, or a plain or buffered failure probability. A list
            of them shares the fits, and gives a list of estimates.
        confidence: the chance that the true value is not beyond the bound.
        key: for the sample of the surrogate. None is a fixed key.
        design: the value of each ``Design`` variable, if ``inputs`` has any.
        weights: the runs' relative probabilities.
        folds: how many refits test the model. None is leave-one-out for a model that has a
            closed form, and otherwise 5 folds, or 10 up to 50 runs.
        groups: labels of the runs that are held out together, and count as one draw. None finds
            their ``families``. The repeats of a point always go together.
        random_sample: with no ``inputs``, says that the rows are one, however they look.
        failed: the values of y that mark a failed run. If another seems to, such as -999, an error
            asks; "none" answers that every value is a result.
        samples: how often the surrogate is evaluated.

    Examples:
        >>> import jax
        >>> import jsurr as js
        >>> truss = js.problems.truss
        >>> x = js.latin_hypercube(truss.inputs, 80, key=jax.random.key(0))
        >>> risk = estimate_risk(js.PCE(truss.inputs), x, truss(x), truss.inputs, js.AVaR(0.9))
        >>> bool(truss.reference.avar[0.9] < risk.upper < 0.106), risk.reason
        (True, None)
    """
    model, runs = as_model(model), as_runs(x, y, weights, (model, inputs), groups)
    several = isinstance(measure, Sequence)
    measures = as_bounded_measures(measure if several else [measure])
    inputs = None if inputs is None else as_inputs(inputs).matching(runs.x.shape[1])
    settings = (
        as_confidence(confidence),
        as_key(key),
        as_samples(samples),
        as_design(inputs, design),
    )
    runs = runs._replace(y=without_stand_ins(runs, as_names(failed)))
    if inputs is not None and not is_traced(runs.x, runs.weights, inputs):
        reject_unstated_ties(runs.x[runs.weights > 0], inputs)
    if inputs is None:
        surrogate = fit_checked(model, runs)
        sample = survey_sample(runs, random_sample)
        estimates = bound_by_rows(surrogate, runs, sample, measures, settings[0])
    else:
        validated = fit_and_test(model, runs, as_folds(folds)).with_failures(fit_failures(runs))
        estimates = bound_risks(validated, runs, inputs, measures, *settings)
    estimates = [each.by(model.label) for each in estimates]
    return estimates if several else estimates[0]


def as_bounded_measures(measures: Any) -> list[Measure]:
    if isinstance(measures, str) or not measures:
        raise JsurrError(f"measure must be an object such as js.AVaR(0.9), not {measures!r}.")
    return [as_bounded_measure(each) for each in measures]


def fit_and_test(
    model: Model, runs: Runs, folds: int | None = None, families: Any = None
) -> ValidatedFit:
    """The validated fit of each output, which any number of measures can use. Its rows are padded.

    ``families`` labels the runs that are held out together. By default the runs' groups do.
    """
    families = runs.groups if families is None else families
    if folds is not None or families is not None:
        families = Folds.of(len(runs.x), folds, families).groups
    model, runs = pad(model, runs)
    families = None if families is None else np.resize(families, len(runs.x))
    with blas_threads_for(len(runs.x)):
        validated = _gather(model, runs, folds, families)
        validated.surrogate.diagnostics.raise_failure(model.label)
    return validated


@stepwise(2)
def _gather(model: Model, runs: Runs, folds: int | None, families: Any) -> ValidatedFit:
    for_output = partial(validate_fit, folds=folds, families=families)
    return over_outputs(for_output, runs.y.shape[1:], model, runs, needs=needs_of_refits)


def bound_risks(
    validated: ValidatedFit,
    runs: Runs,
    inputs: Inputs,
    measures: list[Measure],
    confidence: float,
    key: PRNGKeyArray,
    samples: int,
    design: Array | None = None,
) -> list[RiskEstimate]:
    runs = pad_runs(runs, validated.errors.shape[-1])
    real = inputs if design is None else at_design(inputs, design)

    def for_output(validated: ValidatedFit, own: Runs) -> list[RiskEstimate]:
        found = {}
        for tail in {measure.tail for measure in measures}:
            alike = [measure for measure in measures if measure.tail == tail]
            points, outcomes = sample_outcomes(validated.surrogate, real, alike, samples, key)
            cases = with_results(validated.failures, own, points, outcomes, confidence)
            seen = tail_data_under(validated, own, inputs, alike, (points, cases.worst), design)
            expected = with_noise(validated.surrogate, alike[0].sign, points, cases.likely)
            found[tail] = iter(_from_sample(seen, expected, cases.no_result, alike, confidence))
        return [next(found[measure.tail]).under(inputs) for measure in measures]

    return over_outputs(for_output, runs.y.shape[1:], validated, runs)


def survey_sample(runs: Runs, random_sample: bool) -> Sample:
    """The draws among the rows, and whether they are random. Give it every output of the table."""
    vouched = bool(as_choice("random_sample", random_sample, (False, True)))
    return survey_rows(pad_runs(runs, padded_size(len(runs.x))), vouched)


def bound_by_rows(
    surrogate: Surrogate, runs: Runs, sample: Sample, measures: list[Measure], confidence: float
) -> list[RiskEstimate]:
    """With no distribution."""

    def for_output(surrogate: Surrogate, own: Runs) -> list[RiskEstimate]:
        return [_from_rows(surrogate, own, sample, measure, confidence) for measure in measures]

    runs = pad_runs(runs, len(sample.draws))
    return over_outputs(for_output, runs.y.shape[1:], surrogate, runs)


@compiled(light=True)
def _from_sample(
    seen: TailData,
    expected: Outcomes,
    no_result: Scalar,
    measures: list[Measure],
    confidence: Scalar,
) -> list[RiskEstimate]:
    """The estimate is of the ``expected`` outcomes, which have the noise.

    The bound starts from the surrogate without it, since the held-out errors have it too.
    """
    score, freedom = ndtri(1 - SAMPLING_SHARE * (1 - confidence)), REPLICATES - 1
    # Wallace's approximation to Student's quantile.
    student = jnp.sqrt(freedom * jnp.expm1(score**2 / (freedom - 0.5)))
    outcomes, (values, weights) = seen.outcomes, seen.outcomes.pooled()
    deviation = weights @ jnp.abs(values - weights @ values)

    def bound(measure: Measure) -> RiskEstimate:
        tail = measure.tail_share(values, weights)
        lift, support = margin(seen, tail, confidence), check_support(seen, tail, confidence)
        steps = [outcomes.evaluate(measure, s) for s in (0.0, lift.surrogate_error, lift.total)]
        error = outcomes.standard_error(measure, lift.total)
        if isinstance(measure, AVaR | Mean):
            size = jnp.maximum(deviation, steps[0] - weights @ values)
            # At one design an output such as the mass has no spread, and its error is rounding.
            unsettled = error > SETTLED * size + 1e3 * EPSILON * jnp.abs(steps[0])
            support = support.failing(Failure.TAIL_UNSETTLED, unsettled)
        # Independent errors add as squares. Half of the margin is taken to be for chance.
        chance = (steps[2] - steps[0]) / 2
        upper = steps[2] - chance + safe_sqrt(chance**2 + (student * error) ** 2)
        estimate = expected.evaluate(measure)
        most = 1.0 if isinstance(measure, Probability) else seen.highest
        levels = [jnp.maximum(jnp.minimum(each, most), estimate) for each in (*steps[1:], upper)]
        return RiskEstimate.of(measure, [estimate, *levels], confidence, support, no_result)

    return [bound(measure) for measure in measures]


@compiled()
def _from_rows(
    surrogate: Surrogate, runs: Runs, sample: Sample, measure: Measure, confidence: Scalar
) -> RiskEstimate:
    """The outputs at the rows are known, so the surrogate only says where the failed runs lie."""
    found = surrogate.diagnostics.failing(sample.failure, sample.failure > 0)
    found = check_failed_runs(found, surrogate, runs, measure.sign)
    _, y, weights = fill_absent(runs.x, measure.sign * runs.y, runs.weights)
    shares = shares_by_draw(weights, sample.draws)
    size = effective_draws(shares, sample.draws)
    estimate, tail = measure.evaluate(y, shares), measure.tail_share(y, shares)
    bound = sample_bound(measure, y, shares, confidence, size)
    too_few = jnp.isinf(bound)
    if not isinstance(measure, FailureProbability | Quantile):
        found = check_spread(found, y, shares, size, followed=jnp.asarray(False))
        too_few |= are_too_few(size * tail, confidence)
    found = check_reach(found, too_few, tail, shares > 0, sample.draws)
    steps = [estimate, estimate, estimate, jnp.maximum(bound, estimate)]
    return RiskEstimate.of(measure, steps, confidence, found, share_failed(runs))
