"""A model of where runs fail, and a surrogate's outcomes for the cases that give a result."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import ndtri
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.checks.values import is_traced
from jsurr.core.cross_validation import validate
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import fit_checked
from jsurr.core.model import Model
from jsurr.core.outcomes import Outcomes
from jsurr.core.surrogate import Surrogate
from jsurr.data.arguments import as_runs, input_names
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.designs import sobol_replicates
from jsurr.inputs.joint import Inputs
from jsurr.models.gp.classifier import Classifier
from jsurr.models.wrappers.categories import WithCategories
from jsurr.risk.tails import upper_tail
from jsurr.runtime.compiling import compiled

FOLDS = 5
# The classifier is used if it makes the held-out runs this many times as likely as a constant rate
# does. Failures at random do that in under about 1 of this many studies.
LEAST_LIKELIHOOD_RATIO = 20
# The classifier's cost grows as the cube of its runs. It gets at most so many that failed, and as
# many that did not.
MOST_OF_A_KIND = 400
# No case is taken to be surer than this to fail, or to give a result.
LEAST_CHANCE = 1e-6
# These give a chance to about 0.001.
PROBES = 2**12


class FailureSurrogate(Surrogate):
    """It predicts the chance that a run at a point gives no result."""

    rate: Scalar  # the share of the runs that failed
    is_local: Scalar  # 1 if the chance depends on the point, and 0 if it is the rate everywhere
    classifier: Surrogate | None  # None if no output needs one
    odds_factor: Scalar  # the runs' odds of failing, over those of the ones that it was fitted to
    columns: int = eqx.field(static=True)

    @property
    def dimension(self) -> int:
        return self.columns

    def value(self, point: Float[Array, " d"]) -> Scalar:
        if self.classifier is None:
            return self.rate
        chance = jnp.clip(self.classifier.value(point), 0.0, 1.0)
        corrected = self.odds_factor * chance / (self.odds_factor * chance + 1 - chance)
        return jnp.where(self.is_local > 0, corrected, self.rate)


def failure_model(
    x: Any,
    y: Any,
    weights: Any = None,
    *,
    groups: Any = None,
    categories: Mapping[int, int] | None = None,
) -> FailureSurrogate:
    """Fit the chance that a run gives no result, from the runs where ``y`` is NaN.

    It is a Gaussian-process classifier if that predicts held-out runs clearly better than a
    constant does. Otherwise the failures count as random, and it is their ``rate`` everywhere.

    Args:
        x: the runs' inputs, (n, d).
        y: their outputs, (n,) or (n, q). Each output has a chance of its own.
        weights: the runs' relative probabilities.
        groups: labels of the runs that are held out together.
        categories: for each category's column, how many levels it has.

    Examples:
        >>> float(failure_model([1, 2, 3, 4], [0.5, np.nan, 0.7, 0.8])(2.5))
        0.25
    """
    runs = as_runs(x, y, weights, None, groups)
    if is_traced(runs):
        raise JsurrError("failure_model cannot run under jit or vmap. Fit it outside them.")
    return _fit(runs, categories).with_input_names(input_names(x, runs.x.shape[1], None))


def fit_failures(
    runs: Runs, categories: Mapping[int, int] | None = None
) -> FailureSurrogate | None:
    """None unless some run is known to have failed, so that other studies compile nothing."""
    if is_traced(runs) or not np.isnan(runs.y[runs.weights > 0]).any():
        return None
    return _fit(runs, categories)


def _fit(runs: Runs, categories: Mapping[int, int] | None) -> FailureSurrogate:
    model = WithCategories(Classifier(), categories) if categories else Classifier()
    runs = jax.device_get(runs).at_rows(np.flatnonzero(runs.weights))
    failed = np.isnan(runs.y)
    if failed.ndim == 1:
        return _of_one_output(model, runs, failed)
    # Outputs that failed in the same runs share one fit.
    patterns, pattern_of = np.unique(failed.T, axis=0, return_inverse=True)
    fits = [_of_one_output(model, runs, pattern) for pattern in patterns]
    # Outputs must be alike to be stacked, so one with a constant rate carries another's classifier.
    spare = next((each.classifier for each in fits if each.is_local), None)
    fits = [each if each.is_local else dataclasses.replace(each, classifier=spare) for each in fits]
    return jax.tree.map(lambda *leaves: np.stack(leaves)[pattern_of.ravel()], *fits)


def _of_one_output(model: Model, runs: Runs, failed: Bool[np.ndarray, " n"]) -> FailureSurrogate:
    rate = np.average(failed, weights=runs.weights)
    diagnostics, is_local, odds_factor = Diagnostics.of(len(failed), 1), np.zeros(()), np.ones(())
    constant = FailureSurrogate(diagnostics, rate, is_local, None, odds_factor, runs.x.shape[1])  # pyright: ignore[reportArgumentType]
    # With one run of a kind, the refit that is tested on it has seen none.
    if min(failed.sum(), (~failed).sum()) < 2:
        return constant

    points = np.unique(runs.x, axis=0, return_inverse=True)[1].ravel()
    groups = points if runs.groups is None else runs.groups
    labelled = _thinned(Runs(runs.x, failed.astype(float), runs.weights, groups))
    if not _beats_a_constant(model, labelled):
        return constant
    own_rate = np.average(labelled.y, weights=labelled.weights)
    return dataclasses.replace(
        constant,
        is_local=np.ones(()),
        classifier=fit_checked(model, labelled._replace(groups=None)),
        odds_factor=np.asarray(rate / (1 - rate) * (1 - own_rate) / own_rate),
    )


def _thinned(labelled: Runs) -> Runs:
    """A random choice of each kind. Its size does not depend on the labels."""
    if len(labelled.y) <= 2 * MOST_OF_A_KIND:
        return labelled
    order = np.random.default_rng(0).permutation(len(labelled.y))
    failed = labelled.y[order] > 0
    place_in_kind = np.where(failed, np.cumsum(failed), np.cumsum(~failed))
    return labelled.at_rows(order[np.argsort(place_in_kind, stable=True)[: 2 * MOST_OF_A_KIND]])


def _beats_a_constant(model: Model, labelled: Runs) -> bool:
    """By the likelihood of held-out runs, against the constant that suits them best."""
    units = len(np.unique(labelled.groups))
    if units < FOLDS:
        return False
    labelled = labelled._replace(groups=None) if units == len(labelled.y) else labelled
    tested = validate(model, labelled, FOLDS)
    failed, weights = labelled.y, labelled.weights / np.mean(labelled.weights)

    def log_likelihood(errors: Any) -> float:
        """The chance of what happened is 1 less the size of the error."""
        return weights @ np.log(np.maximum(1 - np.abs(np.asarray(errors)), LEAST_CHANCE))

    gain = log_likelihood(tested.errors) - log_likelihood(failed - weights @ failed / len(failed))
    # The errors of a refit that failed are NaN.
    return bool(gain > math.log(LEAST_LIKELIHOOD_RATIO))


def chance_of_no_result(failures: FailureSurrogate, inputs: Inputs) -> float:
    """Of one output, under the inputs' distribution."""
    return float(failures.rate if failures.classifier is None else _mean(failures, inputs))


@compiled()
def _mean(failures: FailureSurrogate, inputs: Inputs) -> Scalar:
    levels = sobol_replicates(1, PROBES, len(inputs), jax.random.key(0))[0]
    return jnp.mean(failures.values(inputs.from_unit(levels)))


class WithResults(NamedTuple):
    """The same outcomes, weighted for the cases that give a result."""

    likely: Outcomes  # each by its chance of a result
    worst: Outcomes  # as if all the cases that fail were the mildest ones
    no_result: Scalar


def with_results(
    failures: FailureSurrogate | None,
    runs: Runs,
    points: Float[Array, "replicates m d"],
    outcomes: Outcomes,
    confidence: float,
) -> WithResults:
    """Failures at random leave the outcomes as they are."""
    if failures is None or failures.classifier is None:
        return WithResults(outcomes, outcomes, share_failed(runs))
    return _with_results(failures, points, outcomes, confidence)


def share_failed(runs: Runs) -> Scalar:
    failed = runs.y != runs.y  # isnan, as both NumPy and JAX can spell it
    return (runs.weights * failed).sum() / runs.weights.sum()


@compiled()
def _with_results(
    failures: FailureSurrogate, points: Array, outcomes: Outcomes, confidence: Scalar
) -> WithResults:
    """Wherever a share f of the cases fails, the rest are no worse than the worst 1 - f of all."""
    values, weights = outcomes
    chances = failures.values(jax.lax.collapse(points, 0, 2)).reshape(weights.shape)
    no_result = jnp.sum(weights * chances) / len(weights)
    likely = weights * jnp.maximum(1 - chances, LEAST_CHANCE)

    most = failures.is_local * _wilson_bound(no_result, failures.diagnostics.runs, confidence)
    order, shares = jax.vmap(upper_tail, (0, 0, None))(
        values, weights, jnp.maximum(1 - most, LEAST_CHANCE)
    )
    worst = jnp.put_along_axis(weights, order, shares, axis=1, inplace=False)
    return WithResults(
        Outcomes(values, likely / jnp.sum(likely, axis=1, keepdims=True)),
        Outcomes(values, worst),
        no_result,
    )


def _wilson_bound(share: Scalar, runs: Scalar, confidence: Scalar) -> Scalar:
    """The upper end of Wilson's score interval for a share of so many runs."""
    spread = ndtri(confidence) ** 2 / runs
    half_width = jnp.sqrt(spread * share * (1 - share) + spread**2 / 4)
    return (share + spread / 2 + half_width) / (1 + spread)
