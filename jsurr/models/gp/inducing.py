"""``Inducing``: Kriging for many runs, through a subset of them."""

import dataclasses
from typing import NamedTuple, cast

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import as_count, as_instance
from jsurr.core.cross_validation import root_mean_square
from jsurr.core.fitting import fit_output
from jsurr.core.given import ModelOfRuns
from jsurr.core.screening import Screening
from jsurr.core.wrapper import Wrapper
from jsurr.data.folds import shuffled_order
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.models.gp.kernel_runs import MAX_KERNEL_RUNS
from jsurr.models.gp.kriging import Kriging
from jsurr.models.gp.posterior import KrigingSurrogate, Process
from jsurr.models.gp.warped_kriging import WarpedKriging, WarpedSurrogate
from jsurr.models.gp.warps import warp
from jsurr.runtime.lapack import cholesky, solve_cholesky, solve_lower

# The runs are taken this many at a time, and this many give the screening error.
CHUNK = 2000
# Keeps a run's weight within what the normal equations can resolve.
LEAST_NOISE = 1e-13


class SparseProcess(Process):
    """FITC's posterior: a ridge regression on the trend and the whitened kernels."""

    regression_factor: Float[Array, "k+n k+n"]  # Cholesky's, of the coefficients' precision

    def unexplained(self, trend: Float[Array, " k"], whitened: Float[Array, " n"]) -> Array:
        return solve_lower(self.regression_factor, jnp.append(trend, whitened))


class InducedSurrogate(Wrapper):
    """Its ``base`` is a process on the inducing points, or a warp of one."""

    screening_error: Scalar  # leave-one-out with no retuning, at runs that are not inducing points


class _Chunk(NamedTuple):
    x: Float[Array, "m d"]
    targets: Float[Array, " m"]
    present: Float[Array, " m"]


class Inducing(ModelOfRuns[InducedSurrogate]):
    """Time grows with the runs and not with their cube, and memory hardly at all.

    ``model`` is tuned on ``points`` of the runs, and its kernels stay centred on those. Their
    weights are then fitted to every run, by Snelson and Ghahramani's approximation (FITC).

    Args:
        model: a ``Kriging`` with no ``noise_std`` or ``gradients``, or a ``WarpedKriging``.
        points: how many inducing points.
    """

    model: Kriging | WarpedKriging
    points: int = eqx.field(static=True)

    def __init__(self, model: Kriging | WarpedKriging, points: int = 2000) -> None:
        self.model = as_instance("model", model, Kriging | WarpedKriging, "js.Kriging()")
        self.points = as_count("points", points, 5)
        if self.points > MAX_KERNEL_RUNS:
            raise JsurrError(f"points must be at most {MAX_KERNEL_RUNS:,}, not {points:,}.")
        if isinstance(model, Kriging) and not _estimates_its_noise(model):
            raise JsurrError(
                "Inducing estimates the noise. Leave out noise_std, gradients, nugget=0."
            )

    def fit_runs(self, runs: Runs) -> InducedSurrogate:
        return self.fit_screened(runs)[0]

    def fit_screened(self, runs: Runs) -> tuple[InducedSurrogate, Screening]:
        x, y, weights = runs.filled()
        present = weights > 0
        order = shuffled_order(present)
        # The extreme runs come first, since they set the range of a warp.
        extreme = jnp.zeros_like(present).at[jnp.stack(_extremes(y, present))].set(True)
        order = order[jnp.argsort(~extreme[order], stable=True)]
        rows = order[: self.points]
        few = fit_output(self.model, Runs(x, y, weights).at_rows(rows))
        warped = isinstance(few, WarpedSurrogate)
        process = cast(KrigingSurrogate, few.base if warped else few)
        targets = warp(few.y_scaling(y), few.strength) if warped else process.frame.y_scaling(y)

        # The last present runs are the least likely to be inducing points.
        tested = order[jnp.maximum(jnp.sum(present) - 1 - jnp.arange(min(CHUNK, len(y))), 0)]
        fitted, held_out, variances = _refit(process, _Chunk(x, targets, 1.0 * present), tested)
        rows = jnp.zeros_like(y).at[tested]
        is_tested = jnp.zeros_like(present).at[tested].set(True)
        held_out = process.frame.y_scaling.restore(held_out)
        screening = Screening(rows.set(held_out), rows.set(variances), jnp.ones(()), is_tested)
        if warped:
            fitted, screening = dataclasses.replace(few, base=fitted), few.unwarped(screening)
        shares = weights * is_tested
        error = root_mean_square(y - screening.predictions, shares / jnp.sum(shares))
        diagnostics = dataclasses.replace(few.diagnostics, runs=jnp.sum(present, dtype=float))
        return InducedSurrogate(diagnostics, fitted, error), screening

    def workspace(self, runs: int, dimension: int) -> int:
        return self.model.workspace(min(runs, self.points), dimension)

    @property
    def label(self) -> str:
        return f"{self.model.label} on {self.points} inducing points"


def _estimates_its_noise(model: Kriging) -> bool:
    return model.noise_std is None and model.gradients is None and model.nugget != 0


def _extremes(y: Array, present: Array) -> list[Array]:
    return [jnp.argmax(jnp.where(present, sign * y, -jnp.inf)) for sign in (1, -1)]


def _refit(process: KrigingSurrogate, runs: _Chunk, tested: Array) -> tuple[Process, Array, Array]:
    """Ridge regression on the trend and the whitened kernels.

    Also the held-out values at ``tested``, and their variances.
    """
    terms, points = process.frame.transform.shape[1], len(process.amplitudes)

    def features(chunk: _Chunk) -> tuple[Float[Array, "k m"], Float[Array, " m"]]:
        """Scaled by each run's precision, whose roots are returned too."""
        similarities = jax.vmap(process.similarities, out_axes=1)(chunk.x)
        whitened = solve_lower(process.factor, process.present[:, None] * similarities)
        trend = jax.vmap(process.frame.basis)(chunk.x) @ process.frame.transform
        # What the inducing points cannot explain counts as noise.
        unexplained = jnp.maximum(1 - jnp.sum(whitened**2, axis=0), 0.0)
        roots = chunk.present / jnp.sqrt(unexplained + process.nugget + LEAST_NOISE)
        return jnp.vstack([trend.T, whitened]) * roots[None], roots

    @jax.checkpoint
    def add(sums: tuple[Array, Array], chunk: _Chunk) -> tuple[tuple[Array, Array], None]:
        scaled, roots = features(chunk)
        return (sums[0] + scaled @ scaled.T, sums[1] + scaled @ (roots * chunk.targets)), None

    size = min(CHUNK, len(runs.x))
    rows = jnp.arange(-(-len(runs.x) // size) * size).reshape(-1, size)
    chunks = jax.tree.map(lambda leaf: jnp.take(leaf, rows, axis=0, mode="clip"), runs)
    chunks = chunks._replace(present=chunks.present * (rows < len(runs.x)))
    nothing = (jnp.zeros((terms + points,) * 2), jnp.zeros(terms + points))
    (gram, moments), _ = jax.lax.scan(add, nothing, chunks)
    # The trend has no prior, but a term that was dropped needs a pivot.
    prior = jnp.append(jnp.diag(gram)[:terms] == 0, jnp.ones(points))
    factor = cholesky(gram + jnp.diag(prior + LEAST_NOISE * jnp.diag(gram)))
    solution = solve_cholesky(factor, moments)

    own = jax.tree.map(lambda leaf: leaf[tested], runs)
    scaled, roots = features(own)
    leverages = jnp.sum(solve_lower(factor, scaled) ** 2, axis=0)
    residuals = own.targets - solution @ scaled / roots
    amplitudes = process.present * solve_lower(process.factor, solution[terms:], transposed=True)
    trend = process.frame.transform @ solution[:terms]
    kept = {field.name: getattr(process, field.name) for field in dataclasses.fields(Process)}
    kept |= {"amplitudes": amplitudes, "trend_coefficients": trend}
    fitted = SparseProcess(**kept, regression_factor=factor)
    slack = jnp.maximum(1 - leverages, 1e-9)
    return fitted, own.targets - residuals / slack, process.process_variance / (roots**2 * slack)
