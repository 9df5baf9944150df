"""Inputs that the runs set to a few levels, as on a grid, and the error between those levels.

A run that is held out of a grid shares each of its values with runs that stay. A flexible model can
then predict it exactly, and still be far out between the levels, where new points lie.
"""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsurr.checks.values import is_traced
from jsurr.core.surrogate import Surrogate, width
from jsurr.data.axes import Axes
from jsurr.data.redundancy import SHARED, to_six_digits
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.runtime.compiling import compiled
from jsurr.runtime.rows import in_blocks

# Between more levels than these there is no room for an error that matters.
MOST_LEVELS = 128
# With L levels, the allowance has this over L - 2 times the curvature's error. See bench/grids.py.
CURVATURE_FACTOR = 4.0
# The allowance is usually at least about this many times the true error.
ALLOWANCE_PER_ERROR, PROBES = 3.0, 256
# A point is on a level if a file's digits could have rounded it off, by this share of the gap.
ON_LEVEL = 1e-5


class Grid(eqx.Module):
    values: Float[Array, "d most"]  # ascending, and then the largest again
    counts: Float[Array, " d"]  # 0 for an input that is continuous or constant
    axes: Axes | None = None  # of a one-at-a-time sweep

    @classmethod
    def of(
        cls,
        x: Float[Array, "n d"],
        present: Bool[Array, " n"],
        families: Int[Array, " n"],
        axes: Axes,
    ) -> "Grid":
        """A value that is shared only within a family is held out with it, and is no level."""
        rows = jnp.where(present, jnp.arange(len(x)), jnp.argmax(present))
        x, families = jax.lax.stop_gradient(x)[rows], families[rows]

        def of_input(values: Array, digits: Array) -> tuple[Array, Array]:
            digits, family, values = jax.lax.sort((digits, families, values), num_keys=2)
            new = jnp.diff(digits, prepend=-jnp.inf) > 0
            count, tested = jnp.sum(new), jnp.sum(new | (jnp.diff(family, prepend=0) != 0))
            stepped = (count > 1) & (count <= jnp.minimum(MOST_LEVELS, SHARED * tested))
            (places,) = jnp.nonzero(new, size=MOST_LEVELS, fill_value=len(values) - 1)
            return stepped * values[places], (stepped * count).astype(float)

        return cls(*jax.vmap(of_input, 1)(x, to_six_digits(x, present)), axes)

    @property
    def absent(self) -> bool:
        """Whether it is known that no input has any."""
        return not is_traced(self.counts) and not np.asarray(self.counts).any()

    @property
    def one_at_a_time(self) -> bool:
        return self.axes is not None and bool(self.axes.only)

    def allowance(self, surrogate: Surrogate, points: Float[Any, "... d"]) -> Any:
        """What to add to the held-out errors of one output: 0 on the levels, or beyond them.

        For each input, it is the surrogate's distance from the chord between two levels, plus a
        multiple of linear interpolation's error, ``(x - a)(b - x) |f''| / 2``. Two levels show no
        curvature, so between them it is infinite. So it is off the axes of a one-at-a-time sweep.
        """

        def off_axes(rows: Any) -> Any:
            return np.zeros(rows.shape[:-1]) if self.axes is None else self.axes.allowance(rows)

        def in_all(rows: Any) -> Any:
            return _allowance(self, surrogate, rows) + off_axes(rows)

        return off_axes(points) if self.absent else in_blocks(in_all, points, width(surrogate))

    def typical_error(
        self, surrogate: Surrogate, x: np.ndarray, columns: list[int], whole: Bool[np.ndarray, " d"]
    ) -> float:
        """At runs whose values in these columns are drawn afresh, evenly over their range.

        The inputs that are ``whole`` numbers stay so.
        """
        random = np.random.default_rng(0)
        points, low, high = x[random.integers(len(x), size=PROBES)], x.min(axis=0), x.max(axis=0)
        points[:, columns] = random.uniform(low[columns], high[columns], (PROBES, len(columns)))
        points[:, whole] = np.round(points[:, whole])
        allowance = Grid(self.values, self.counts).allowance(surrogate, points)
        return float(np.sqrt(np.mean(np.square(allowance)))) / ALLOWANCE_PER_ERROR


@compiled()
def _allowance(grid: Grid, surrogate: Surrogate, points: Array) -> Array:
    shape, points = points.shape[:-1], points.reshape(-1, points.shape[-1])
    predictions = surrogate.values(points)

    def along(j: Array) -> Array:
        count, own = grid.counts[j], grid.values[j]
        # The two levels below each point and the two above, where there are any.
        gap = jnp.clip(jnp.searchsorted(own, points[:, j]) - 1, 0, count.astype(int) - 2)
        nodes = own[jnp.clip(gap[None] + jnp.arange(-1, 3)[:, None], 0, count.astype(int) - 1)]
        past, short = points[:, j] - nodes[1], nodes[2] - points[:, j]
        gaps = jnp.diff(nodes, axis=0)
        between = (count > 0) & (jnp.minimum(past, short) > ON_LEVEL * gaps[1])

        def measured() -> Array:
            values = jax.lax.map(lambda node: surrogate.values(points.at[:, j].set(node)), nodes)
            slopes = jnp.diff(values, axis=0) * safe_reciprocal(gaps)
            curvatures = jnp.abs(jnp.diff(slopes, axis=0)) * safe_reciprocal(gaps[1:] + gaps[:-1])
            curvature_error = (
                past * short * jnp.max(jnp.where(gaps[::2] > 0, curvatures, 0.0), axis=0)
            )
            chord_error = jnp.abs(predictions - values[1] - past * slopes[1])
            allowed = chord_error + CURVATURE_FACTOR / jnp.maximum(count - 2, 1) * curvature_error
            return jnp.where(between, jnp.where(count > 2, allowed, jnp.inf), 0.0)

        return jax.lax.cond(jnp.any(between), measured, lambda: jnp.zeros(len(points)))

    def add(total: Array, j: Array) -> tuple[Array, None]:
        return total + along(j), None

    return jax.lax.scan(add, jnp.zeros(len(points)), jnp.arange(points.shape[1]))[0].reshape(shape)
