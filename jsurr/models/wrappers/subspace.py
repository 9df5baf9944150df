"""Active subspaces: the few directions along which an output changes most."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsurr.checks.names import Named, column_names, in_order
from jsurr.checks.values import as_count, as_floats, is_traced, reject_entries
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.given import ModelOfRuns, as_gradients, gradients_of
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate
from jsurr.core.wrapper import Wrapper
from jsurr.data.arguments import as_points, as_runs
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.models.gp.kriging import Kriging
from jsurr.numerics.scaling import Scaling, safe_reciprocal
from jsurr.runtime.lapack import eigenpairs
from jsurr.runtime.rows import in_blocks
from jsurr.trees import with_fields

# Directions whose eigenvalues are closer than this share of the largest count as tied.
TIED = 1e-12


class ActiveSubspace(Named):
    """The eigenvectors of the mean of ``grad f grad f'``, in standardised inputs."""

    eigenvalues: Float[Array, " d"]  # largest first
    directions: Float[Array, "d d"]  # as columns, each with its largest entry positive
    scaling: Scaling

    @classmethod
    def of(cls, x: Array, slopes: Array, weights: Array) -> "ActiveSubspace":
        scaling = Scaling.of(x, weights)
        slopes = jnp.where(weights[:, None] > 0, slopes, 0.0)
        slopes *= safe_reciprocal(scaling.inverse_spread)[None]
        moments = (slopes.T * weights[None]) @ slopes
        values, vectors = eigenpairs(moments)
        values, vectors = values[::-1], vectors[:, ::-1]
        vectors *= jnp.sign(vectors[jnp.argmax(jnp.abs(vectors), axis=0), jnp.arange(len(values))])[
            None
        ]
        # The first-order perturbation, by hand: JAX's is NaN when any two eigenvalues tie.
        drift = vectors.T @ (moments - jax.lax.stop_gradient(moments)) @ vectors
        gaps = values[None] - values[:, None]
        turns = drift * safe_reciprocal(jnp.where(jnp.abs(gaps) > TIED * values[0], gaps, 0.0))
        return cls(jnp.maximum(values, 0.0) + jnp.diag(drift), vectors + vectors @ turns, scaling)

    def project(self, x: Any, dimensions: int = 1) -> Float[Array, "... k"]:
        """The coordinates of points along the leading directions."""

        def coordinates(points: Any) -> Array:
            scale = self.scaling if points.ndim == 1 else jax.vmap(self.scaling)
            return scale(jnp.asarray(points)) @ self.directions[:, :dimensions]

        inputs = len(self.eigenvalues)
        return in_blocks(coordinates, as_points(x, inputs, self.input_names), inputs)


def active_subspace(x: Any, gradients: Any, weights: Any = None) -> ActiveSubspace:
    """``gradients`` is an array shaped like ``x``, or a surrogate of one output.

    Examples:
        >>> x = np.random.default_rng(0).normal(size=(50, 3))
        >>> active_subspace(x, np.tile([0.0, 2.0, 0.0], (50, 1))).directions[:, 0]
        Array([0., 1., 0.], dtype=float64)
    """
    names = getattr(gradients, "input_names", ()) or column_names(x)
    x, _, weights = as_runs(x, np.zeros(np.shape(x)[:1]), weights, gradients).filled()
    slopes = jax.vmap(jax.jacrev(gradients))(x) if callable(gradients) else gradients
    slopes = as_floats("gradients", in_order(slopes, names))
    if len(slopes.shape) == 0 or len(slopes) != len(x) or slopes.size != x.size:
        raise JsurrError(f"The gradients have shape {slopes.shape}. Give one output's: {x.shape}.")
    slopes = slopes.reshape(x.shape)
    if not is_traced(slopes, weights):
        bad = ~np.isfinite(slopes) & np.asarray(weights > 0)[:, None]
        reject_entries("gradients", slopes, bad, "Remove that run, or give it the weight 0.")
    return with_fields(ActiveSubspace.of(x, jnp.asarray(slopes), weights), input_names=names)


class Projected(Wrapper):
    subspace: ActiveSubspace

    @property
    def dimension(self) -> int:
        return self.subspace.eigenvalues.shape[-1]

    def to_base(self, point: Float[Array, " d"]) -> Array:
        return self.subspace.project(point, self.base.dimension)


class InSubspace(ModelOfRuns[Projected]):
    """``model``, fitted on the leading directions of the active subspace.

    Args:
        model: a model of ``dimensions`` inputs, which have a mean of 0 and a std of about 1.
        dimensions: how many directions to keep.
        gradients: the simulator's derivatives at the runs, (n, d) or (n, q, d); or a model whose
            fit supplies them. None is ``Kriging()``.
    """

    model: Model
    gradients: Any
    dimensions: int = eqx.field(static=True)

    def __init__(self, model: Model, dimensions: int = 1, *, gradients: Any = None) -> None:
        self.model, self.dimensions = as_model(model), as_count("dimensions", dimensions, 1)
        if gradients is None or isinstance(gradients, Model):
            self.gradients = gradients or Kriging()
        else:
            self.gradients = as_gradients(gradients)

    def fit_runs(self, runs: Runs) -> Projected:
        x, _, weights = runs.filled()
        if self.dimensions > x.shape[1]:
            raise JsurrError(f"dimensions is {self.dimensions}, but x has {x.shape[1]} columns.")
        guide: Surrogate | None = None
        if isinstance(self.gradients, Model):
            guide = fitted = fit_output(self.gradients, runs)
            slopes = jax.vmap(jax.grad(fitted.value))(x)
        else:
            slopes = jnp.asarray(gradients_of(runs, self.gradients))
        subspace = ActiveSubspace.of(x, slopes, weights)
        # A failed run keeps its place. An absent row may hold NaN.
        points = jnp.where(runs.weights[:, None] > 0, runs.x, x)
        base = fit_output(self.model, runs._replace(x=subspace.project(points, self.dimensions)))
        return Projected(
            (guide or base).diagnostics.unless_failed(base.diagnostics), base, subspace
        )

    def workspace(self, runs: int, dimension: int) -> int:
        guide = (
            self.gradients.workspace(runs, dimension) if isinstance(self.gradients, Model) else 0
        )
        return guide + self.model.workspace(runs, self.dimensions)

    @property
    def label(self) -> str:
        return (
            f"{self.model.label} in {self.dimensions} active direction{'s' * (self.dimensions > 1)}"
        )
