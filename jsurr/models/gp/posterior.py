"""A fitted Gaussian process: its mean and its covariance."""

import abc
import dataclasses
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.core.diagnostics import Diagnostics
from jsurr.core.predictive import Gaussian
from jsurr.core.screening import Screening, optimism_of
from jsurr.models.gp.kernel_runs import Frame, KernelRuns, KernelSum
from jsurr.models.gp.process import Parameters, Solution
from jsurr.numerics.inverses import inverse_upper
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.runtime.lapack import solve_lower

# The textbook variance takes the tuned parameters as known. With p of them and n runs, the factor
# (1 + p / n)^4 brings 95 % intervals to about that coverage in bench/accuracy.py.
INFLATION_POWER = 4
# The noise is too small only by what the parameters overfit, and it enters the risk's estimate.
NOISE_INFLATION_POWER = 2


class Process(KernelSum):
    """A kernel sum that is the mean of a Gaussian process."""

    nugget: Scalar  # the noise variance, as a share of the process variance; 0 if it was known
    process_variance: Scalar  # in the units of y, squared
    inflation: Scalar  # of the variance, for the uncertainty of the tuned parameters
    present: Float[Array, " n"]
    factor: Float[Array, "n n"]  # Cholesky's, of the centres' correlations
    noise_inflation: Scalar | None = eqx.field(default=None, kw_only=True)  # None: the same

    @abc.abstractmethod
    def unexplained(self, trend: Float[Array, " k"], whitened: Float[Array, " n"]) -> Array:
        """A vector whose products are what the coefficients' uncertainty adds to a covariance."""

    @property
    def length_scale(self) -> Float[Array, " d"]:
        """In each input's own units. It is infinite for a constant or redundant input."""
        return 1 / (self.kernel.scales * self.frame.x_scaling.inverse_spread)

    @property
    def has_variance(self) -> bool:
        return True

    def predictive(self, point: Float[Array, " d"]) -> Gaussian:
        taken, added = self._changes(point)
        share = jnp.maximum(1 - taken @ taken + added @ added, 0.0)
        of_noise = self.inflation if self.noise_inflation is None else self.noise_inflation
        model, noise = self.inflation * share, of_noise * self.nugget
        return Gaussian(
            self.value(point), self.process_variance * model, self.process_variance * noise
        )

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        taken, added = jax.vmap(self._changes)(points)
        prior = self.kernel.matrix(jax.vmap(self.frame.x_scaling)(points))
        return self.inflation * self.process_variance * (prior - taken @ taken.T + added @ added.T)

    def _changes(self, point: Array) -> tuple[Array, Array]:
        """Vectors whose products are taken from the prior correlation, and added to it."""
        whitened = solve_lower(self.factor, self.present * self.similarities(point))
        return whitened, self.unexplained(self.frame.basis(point) @ self.frame.transform, whitened)


class KrigingSurrogate(Process):
    """The posterior of universal Kriging, with its ``length_scale`` and ``nugget``."""

    whitened_trend: Float[Array, "n k"]
    trend_factor: Float[Array, "k k"]

    @classmethod
    def of(
        cls,
        diagnostics: Diagnostics,
        frame: Frame,
        runs: KernelRuns,
        parameters: Parameters,
        fit: Solution,
        tuned: Scalar,
    ) -> "KrigingSurrogate":
        return cls(
            diagnostics=diagnostics,
            frame=frame,
            kernel=parameters.kernel,
            centres=parameters.kernel.centres(runs.points),
            amplitudes=fit.amplitudes,
            trend_coefficients=frame.transform @ fit.trend_coefficients,
            nugget=jnp.exp(-jnp.inf if parameters.log_nugget is None else parameters.log_nugget),
            process_variance=fit.variance * safe_reciprocal(frame.y_scaling.inverse_spread) ** 2,
            inflation=(1 + tuned / runs.size) ** INFLATION_POWER,
            noise_inflation=(1 + tuned / runs.size) ** NOISE_INFLATION_POWER,
            present=runs.present.astype(float),
            factor=fit.factor,
            whitened_trend=fit.whitened_trend,
            trend_factor=fit.trend_factor,
        )

    def unexplained(self, trend: Float[Array, " k"], whitened: Float[Array, " n"]) -> Array:
        return solve_lower(self.trend_factor, trend - whitened @ self.whitened_trend)

    def frozen_leave_one_out(self) -> tuple[Float[Array, " n"], Float[Array, " n"]]:
        """The errors and their variances with no retuning, which makes them too small."""
        root = inverse_upper(self.factor.T)
        along_trend = solve_lower(self.trend_factor, (root @ self.whitened_trend).T)
        precisions = jnp.sum(root**2, axis=1) - jnp.sum(along_trend**2, axis=0)
        shares = safe_reciprocal(precisions)
        return self.frame.y_scaling.unit * self.amplitudes * shares, self.process_variance * shares

    def screening(self, targets: Float[Array, " n"]) -> Screening:
        errors, variances = self.frozen_leave_one_out()
        tuned_per_run = self.inflation ** (1 / INFLATION_POWER) - 1
        return Screening(targets - errors, variances, optimism_of(tuned_per_run), self.present > 0)


def without_variance(tree: Any) -> Any:
    """Drop each n x n factor, which only the variance needs."""

    def is_process(node: Any) -> bool:
        return isinstance(node, Process)

    def lighten(node: Any) -> Any:
        if not is_process(node):
            return node
        factors = [name for name in vars(node) if name.endswith("factor")]
        return dataclasses.replace(node, **dict.fromkeys(factors, np.zeros((0, 0))))

    return jax.tree.map(lighten, tree, is_leaf=is_process)
