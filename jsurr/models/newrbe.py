"""The exact radial basis network of MATLAB's ``newrbe``."""

import math
from functools import partial

import jax.numpy as jnp
from jax.scipy.linalg import qr
from jaxtyping import Array

from jsurr.checks.values import as_positive
from jsurr.core.model import Model
from jsurr.kernels import Gaussian
from jsurr.models.gp.kernel_runs import KernelSum, standardise
from jsurr.models.gp.scaled_kernels import Radial
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.numerics.least_squares import orthonormalise
from jsurr.runtime.lapack import one_at_a_time


class NewRBE(Model[KernelSum]):
    """A bias plus one unit ``2^-(r / spread)^2`` for each run, with ``r`` in the inputs' units.

    That is one unknown too many. This takes the basic solution: pivoted QR orders the units, and
    those that add nothing get the weight 0. Unlike the least-norm one, it follows a shift of y.

    Examples:
        >>> import jsurr as js
        >>> round(float(js.fit(NewRBE(), [1, 2, 3], [2, 4.1, 5.9])(1.5)), 5)
        2.80543
    """

    spread: float

    def __init__(self, spread: float = 1.0) -> None:
        self.spread = as_positive("spread", spread)

    def train(self, x: Array, y: Array, weights: Array) -> KernelSum:
        frame, runs = standardise(x, y, weights, ResponseSurface(0))
        log_theta = math.log(math.log(4)) + 2 * jnp.log(frame.x_scaling.unit / self.spread)
        kernel, present = Radial(log_theta, Gaussian()), runs.present.astype(float)
        # The bias has the largest norm, so it would lead anyway. Doubling it settles a tie.
        units = jnp.column_stack([2 * present, runs.masked(kernel.matrix(runs.points))])
        # Units that tie within rounding, as on a symmetric design, go from the last run back.
        favour = 1 + 1e-10 * jnp.cumsum(jnp.append(0.0, present))
        *_, order = one_at_a_time(partial(qr, mode="r", pivoting=True), units * favour[None])
        columns, transform, _ = orthonormalise(units[:, order], present)
        solution = jnp.zeros(len(order)).at[order].set(transform @ (runs.values @ columns))
        diagnostics = runs.diagnose(runs.values - units @ solution, jnp.asarray(True))
        centres = kernel.centres(runs.points)
        return KernelSum(diagnostics, frame, kernel, centres, solution[1:], 2 * solution[:1])

    def workspace(self, runs: int, dimension: int) -> int:
        return 8 * runs * runs
