"""``Classifier``: the chance of an event, from runs where it did or did not happen."""

import dataclasses

import jax
import jax.numpy as jnp
from jaxtyping import Array, Scalar

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.model import Model
from jsurr.core.wrapper import OutputWrapper
from jsurr.kernels import Matern52
from jsurr.models.gp.censoring import tune_censored
from jsurr.models.gp.kernel_runs import standardise
from jsurr.models.gp.posterior import KrigingSurrogate
from jsurr.models.gp.process import solve
from jsurr.models.gp.tuning import TUNING_RUNS
from jsurr.models.gp.warped_search import Setting, WarpedSearch
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.numerics.scaling import Scaling

# Only the latent process's sign is seen, so its variance is fixed at 1.
UNIT_VARIANCE = Setting(0.0, 1.0, 0.0, 0.0, 0.0)
LOG_NUGGET = Setting(-7.0, 3.0, 0.0, -12.0, 3.0)
START = (0.0, -4.0)
# Phi(z) is nearly the logistic function of this times z.
LOGISTIC_SLOPE = 1.7


class Chance(OutputWrapper):
    """The logistic function of a latent process, which is positive where the event happens."""

    slope: Scalar
    held_out: Array  # the chance at each run, given the others, with no retuning

    def from_base(self, values: Array) -> Array:
        return jax.nn.sigmoid(self.slope * values)


class Classifier(Model[Chance]):
    """A Gaussian-process probit classifier. y is 1 where the event happened, and else 0."""

    def train(self, x: Array, y: Array, weights: Array) -> Chance:
        frame, runs = standardise(x, y, weights, ResponseSurface(0), scale=Scaling.of_range)
        search = WarpedSearch.of(runs, Matern52(), True, LOG_NUGGET, UNIT_VARIANCE, None)
        start = search.start(runs, *START)
        runs = runs._replace(values=jnp.zeros_like(y), sides=jnp.where(y > 0.5, 1.0, -1.0))
        parameters, runs = tune_censored(runs, start, search.box, search.prior, TUNING_RUNS)
        diagnostics = Diagnostics.of(runs.size, 2)
        frame = dataclasses.replace(frame, y_scaling=Scaling(jnp.zeros(()), jnp.ones(())))
        process = KrigingSurrogate.of(
            diagnostics, frame, runs, parameters, solve(parameters, runs), jnp.zeros(())
        )
        # The latent error near the boundary sets one slope for all points, so that a prediction
        # costs no more than a kernel sum does.
        assert runs.noise is not None
        errors, variances = process.frozen_leave_one_out()
        means, variances = runs.values - errors, jnp.abs(variances - runs.noise)
        chances = jax.nn.sigmoid(LOGISTIC_SLOPE * means / jnp.sqrt(variances + 1e-30))
        unsure = runs.present * (chances * (1 - chances) + 1e-12)
        slope = LOGISTIC_SLOPE / jnp.sqrt(jnp.sum(unsure * variances) / jnp.sum(unsure))
        return Chance(diagnostics, process, slope, jax.nn.sigmoid(slope * means))

    def workspace(self, runs: int, dimension: int) -> int:
        return 8 * runs * runs
