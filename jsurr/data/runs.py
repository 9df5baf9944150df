"""The runs of a simulation, with all that is known about each."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool

from jsurr.checks.values import is_traced


class Runs(NamedTuple):
    """Every leaf has a row for each run, so a new field is padded and split with the rest.

    NumPy arrays stay on the host until a compiled call takes them.
    """

    x: Any  # (n, d)
    y: Any  # (n,) or (n, q); NaN where a run failed
    weights: Any  # (n,); 0 where a row is absent
    groups: Any = None  # (n,) whole numbers; runs that share one are held out together
    # One entry for each model that was given them. They are shaped like y, or have one more axis.
    noise_stds: tuple[Any, ...] = ()
    gradients: tuple[Any, ...] = ()
    relative_noise: Any = None  # (n,) each row's noise variance, up to an unknown factor

    @property
    def present(self) -> Bool[Array, " n"]:
        return present_rows(self.y, self.weights)

    def filled(self) -> tuple[Array, Array, Array]:
        return fill_absent(self.x, self.y, self.weights)

    def at_rows(self, rows: Any) -> "Runs":
        return jax.tree.map(lambda leaf: _indexable(leaf, rows)[rows], self)

    def of_output(self, output: Any) -> "Runs":
        if self.y.ndim == 1:
            return self
        y, noise_stds, gradients = jax.tree.map(
            lambda leaf: _indexable(leaf, output)[:, output],
            (self.y, self.noise_stds, self.gradients),
        )
        return self._replace(y=y, noise_stds=noise_stds, gradients=gradients)

    def transformed(self, y: Array, slopes: Array) -> "Runs":
        """With a function of the output in its place. ``slopes`` are its derivatives."""
        return self._replace(
            y=y,
            noise_stds=tuple(each * jnp.abs(slopes) for each in self.noise_stds),
            gradients=tuple(each * slopes[:, None] for each in self.gradients),
        )


def _indexable(array: Any, index: Any) -> Any:
    return jnp.asarray(array) if is_traced(index) else array


def present_rows(y: Array, weights: Array) -> Array:
    return (weights > 0) & ~jnp.isnan(y)


def fill_absent(x: Array, y: Array, weights: Array) -> tuple[Array, Array, Array]:
    """Overwrite the absent and failed rows with a present one, and make the weights sum to 1."""
    present = present_rows(y, weights)
    stand_in = jnp.argmax(present)
    weights = jnp.where(present, weights, 0.0)
    return (
        jnp.where(present[:, None], x, x[stand_in][None]),
        jnp.where(present, y, y[stand_in]),
        weights / jnp.sum(weights),
    )
