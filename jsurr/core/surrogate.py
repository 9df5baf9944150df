"""The base class of everything fitted."""

import abc
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Self

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.checks.names import Named
from jsurr.checks.values import Numbers, as_count, as_key
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.predictive import Predictive
from jsurr.data.arguments import as_points
from jsurr.errors import JsurrError
from jsurr.numerics.scaling import safe_sqrt
from jsurr.runtime.batching import batched_map, sharded_map
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import in_blocks
from jsurr.trees import map_inner, with_fields

# Joint draws need the eigenvectors of an m x m matrix.
MAX_SAMPLED_POINTS = 5000


class Surrogate(Named):
    """A fitted model: a pytree that can be called, compiled and differentiated.

    A subclass gives the value of one output at one point. Leading axes on all of its leaves,
    from several outputs or from ``vmap``, become the trailing axes of its predictions.
    """

    diagnostics: Diagnostics

    @property
    @abc.abstractmethod
    def dimension(self) -> int:
        """The number of inputs."""

    @property
    def output_shape(self) -> tuple[int, ...]:
        """The shape of a prediction at one point: () for one output, or (q,)."""
        return jnp.shape(self.diagnostics.failure)

    @abc.abstractmethod
    def value(self, point: Float[Array, " d"]) -> Scalar: ...

    @property
    def output_range(self) -> tuple[Scalar, Scalar]:
        """The least and the largest value that the output is known to be able to take."""
        return jnp.asarray(-jnp.inf), jnp.asarray(jnp.inf)

    @property
    def has_variance(self) -> bool:
        """Whether it has ``predictive`` and ``covariance``, and so ``variance`` and ``sample``."""
        return False

    def predictive(self, point: Float[Array, " d"]) -> Predictive:
        raise NotImplementedError

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        """Of the response at the points, without noise."""
        raise NotImplementedError

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        """Joint draws of the response. By default they are normal."""
        variances, vectors = jnp.linalg.eigh(self.covariance(points))
        root = safe_sqrt(variances)[:, None] * vectors.T
        return self.values(points)[None] + jax.random.normal(key, (n, len(points))) @ root

    @property
    def trainable(self) -> Any:
        """The pytree that a conservative fit may retrain. None for a model that interpolates."""
        return None

    def with_trainable(self, parameters: Any) -> Self:
        raise NotImplementedError

    @property
    def penalties(self) -> Float[Array, " r"]:
        """Their squares were added to the mean squared error over y's variance."""
        return jnp.zeros(0)

    @property
    def chosen_terms(self) -> Array | int:
        """How many of its terms were picked by looking at y; the plain 0 if it never picks."""
        return 0

    def with_diagnostics(self, diagnostics: Diagnostics) -> Self:
        return eqx.tree_at(lambda fitted: fitted.diagnostics, self, diagnostics)

    def with_input_names(self, names: Sequence[str]) -> Self:
        """A copy that matches points to these names, as do its parts that take the same inputs."""
        if not names:
            return self
        if len(names) != self.dimension:
            raise JsurrError(f"There are {len(names)} names for {self.dimension} inputs.")

        def named(part: Surrogate) -> Surrogate:
            return part.with_input_names(names) if part.dimension == len(names) else part

        return with_fields(map_inner(named, self, Surrogate), input_names=tuple(map(str, names)))

    def __call__(self, x: Any) -> Array:
        """Predict: (m, d) gives (m,) or (m, q), and (d,) gives () or (q,).

        A DataFrame, Series or dict is matched to ``input_names``, where the fit knew them.
        """
        # Binding at_points, as equinox does, would take a third of a small prediction's time.
        return _in_blocks(type(self).value, self, x)

    def variance(self, x: Any, *, noise: bool = True) -> Array:
        """The variance of a new run's output, shaped like the predictions.

        With ``noise=False`` it is the model's own uncertainty alone. The noise is estimated, so it
        also stands for detail that is too fine for the model.
        """
        self._require_variance()
        return self.at_points(_total_variance if noise else _model_variance, x)

    def sample(self, x: Any, n: int, *, key: PRNGKeyArray) -> Array:
        """``n`` noise-free paths of the response at the points, along a new first axis."""
        self._require_variance()
        points = self.as_points(x)
        if points.size > MAX_SAMPLED_POINTS * self.dimension:
            raise JsurrError(
                f"A path can have at most {MAX_SAMPLED_POINTS:,} points, not {len(points):,}."
            )
        return _sample(self, points, as_count("n", n, 1), as_key(key))

    def _require_variance(self) -> None:
        if not self.has_variance:
            raise JsurrError(
                f"This {type(self).__name__} has no variance. Fit js.Auto(), a form of Kriging, a "
                "polynomial or an Ensemble; or wrap its model in js.WithIntervals for intervals. "
                "If jsurr 0.1.0 saved it, fit it again."
            )

    def as_points(self, x: Any) -> Numbers:
        """Checked points, with their columns in this surrogate's order."""
        return as_points(x, self.dimension, self.input_names)

    def values(self, x: Float[Array, "m d"]) -> Float[Array, " m"]:
        """``value`` at each point, in bounded memory, with no check."""
        return batched_map(self.value, x, width(self))

    def at_points(self, quantity: Callable[[Any, Array], Scalar], x: Any) -> Array:
        """Batch ``quantity(surrogate, point)`` over points and outputs, in bounded memory."""
        return _in_blocks(quantity, self, x)

    def __repr__(self) -> str:
        outputs = math.prod(self.output_shape)
        several = f" and {outputs} outputs" * (outputs > 1)
        return f"<{type(self).__name__} of {self.dimension} inputs{several}>"

    # jax.jit(surrogate) hashes its argument, and arrays have no hash.
    def __hash__(self) -> int:
        return id(self)

    def __eq__(self, other: object) -> bool:
        return self is other


class Expansion(Surrogate):
    """A surrogate that is linear in its ``coefficients``. Its conservative fits are fastest."""

    coefficients: Float[Array, " k"]

    @abc.abstractmethod
    def features(self, point: Float[Array, " d"]) -> Float[Array, " k"]:
        """The terms at a point. The first is the constant 1, and the others are about 1 in size."""

    @property
    def trainable(self) -> Float[Array, " k"]:
        return self.coefficients

    def with_trainable(self, parameters: Float[Array, " k"]) -> Self:
        return eqx.tree_at(lambda expansion: expansion.coefficients, self, parameters)

    def value(self, point: Float[Array, " d"]) -> Scalar:
        # The constant is added last: it may dwarf the other terms.
        return self.features(point)[1:] @ self.coefficients[1:] + self.coefficients[0]


def _total_variance(surrogate: Surrogate, point: Array) -> Scalar:
    return surrogate.predictive(point).variances.total


def _model_variance(surrogate: Surrogate, point: Array) -> Scalar:
    return surrogate.predictive(point).variances.model


@compiled(2)
def _sample(surrogate: Surrogate, x: Array, n: int, key: PRNGKeyArray) -> Array:
    if not surrogate.output_shape:
        paths = surrogate.paths(jnp.atleast_2d(x), n, key)
        return jnp.where(surrogate.diagnostics.ok, paths[:, 0] if x.ndim == 1 else paths, jnp.nan)
    # Not vmap, for the reason in runtime.lapack.
    keys = jax.random.split(key, surrogate.output_shape[0])
    by_output = jax.lax.map(lambda own: _sample(own[0], x, n, own[1]), (surrogate, keys))
    return jnp.moveaxis(by_output, 0, x.ndim)


def _in_blocks(quantity: Callable[[Any, Array], Scalar], surrogate: Surrogate, x: Any) -> Array:
    points = type(surrogate).as_points(surrogate, x)
    if points.ndim == 1:
        return _at_points(quantity, surrogate, points)
    return in_blocks(partial(_at_points, quantity, surrogate), points, width(surrogate))


@compiled(0, spreads=True)
def _at_points(quantity: Callable[[Any, Array], Scalar], surrogate: Surrogate, x: Array) -> Array:
    outputs = surrogate.output_shape
    for _ in outputs:
        quantity = jax.vmap(quantity, (0, None))

    def at_point(point: Array, surrogate: Surrogate) -> Array:
        # A product, unlike a selection, spoils the gradients of a failed fit too.
        return quantity(surrogate, point) * jnp.where(surrogate.diagnostics.ok, 1.0, jnp.nan)

    if x.ndim == 1:
        return at_point(x, surrogate)
    return sharded_map(at_point, x, width(surrogate), surrogate)


def width(surrogate: Surrogate) -> int:
    """One point touches about one row of the surrogate's widest array, for each output."""
    outputs = surrogate.output_shape
    shapes = [jnp.shape(leaf)[len(outputs) :] for leaf in jax.tree.leaves(surrogate)]
    return math.prod(outputs) * max(size for shape in shapes for size in (1, *shape))
