"""``WithCategories``: any model, for inputs such as a material that have levels but no order."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, Scalar

from jsurr.checks.values import Numbers, as_count, as_instance, is_traced, reject_entries
from jsurr.core.diagnostics import Diagnostics, Failure
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import HeldOut, Model
from jsurr.core.wrapper import Wrapper
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError


def indicators(x: Float[Any, "... d"], counts: tuple[int, ...]) -> Float[Array, "... k"]:
    """Each category becomes a 0 or 1 for each level but its first. A quantity's count is 0."""
    sources = [(j, k) for j, count in enumerate(counts) for k in range(1, count) or [0]]
    return jnp.stack([1.0 * (x[..., j] == k) if k else x[..., j] for j, k in sources], axis=-1)


def indicator_widths(counts: tuple[int, ...]) -> list[int]:
    """How many columns ``indicators`` makes of each input."""
    return [max(1, count - 1) for count in counts]


def _are_levels(point: Float[Array, " d"], counts: tuple[int, ...]) -> Array:
    known = [jnp.any(point[j] == np.arange(count)) for j, count in enumerate(counts) if count]
    return jnp.all(jnp.stack(known))


class Encoded(Wrapper):
    """Under tracing, it predicts NaN where a category holds none of its levels."""

    counts: tuple[int, ...] = eqx.field(static=True)

    def __check_init__(self) -> None:
        if sum(indicator_widths(self.counts)) != self.base.dimension:
            raise JsurrError("The levels do not match the surrogate's inputs.")

    @property
    def dimension(self) -> int:
        return len(self.counts)

    def to_base(self, point: Float[Array, " d"]) -> Array:
        return indicators(point, self.counts)

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return jnp.where(_are_levels(point, self.counts), super().value(point), jnp.nan)

    def as_points(self, x: Any) -> Numbers:
        if not is_traced(x := super().as_points(x)):
            rows, counts = np.atleast_2d(x), np.array(self.counts)
            bad = (counts > 0) & ((rows < 0) | (rows >= counts) | (rows != np.round(rows)))
            reject_entries("x", rows, bad, "Give a category's level as 0, 1, 2 and so on.")
        return x


class WithCategories(ModelOfRuns[Encoded]):
    """``model``, fitted with an indicator for each level of a category but the first.

    Args:
        model: any model that takes no ``Inputs``.
        levels: for each category's column, how many levels it has. They are 0, 1, 2 and so on.

    Examples:
        >>> import jsurr as js
        >>> by_level = js.fit(WithCategories(js.ResponseSurface(1), {0: 3}), [0, 1, 2], [5, 9, 6])
        >>> round(float(by_level(1)), 9)
        9.0
    """

    model: Model
    levels: tuple[tuple[int, int], ...] = eqx.field(static=True)

    def __init__(self, model: Model, levels: Mapping[int, int]) -> None:
        self.model = as_model(model)
        if not as_instance("levels", levels, Mapping, "{0: 3}"):
            raise JsurrError("levels is empty. With no category, fit the model itself.")
        self.levels = tuple(
            (as_count("A column", j, 0), as_count("levels", k, 1)) for j, k in levels.items()
        )

    def _counts(self, dimension: int) -> tuple[int, ...]:
        if (last := max(self.levels)[0]) >= dimension:
            raise JsurrError(f"levels names column {last}, but x has {dimension} columns.")
        return tuple(dict(self.levels).get(j, 0) for j in range(dimension))

    def fit_runs(self, runs: Runs) -> Encoded:
        (x, _, weights), counts = runs.filled(), self._counts(runs.x.shape[1])
        base = fit_output(self.model, runs._replace(x=indicators(runs.x, counts)))
        return Encoded(_require_levels(base.diagnostics, x, weights, counts), base, counts)

    def leave_one_out(self, x: Array, y: Array, weights: Array) -> HeldOut | None:
        counts = self._counts(x.shape[1])
        found = self.model.leave_one_out(indicators(x, counts), y, weights)
        return found and found._replace(
            diagnostics=_require_levels(found.diagnostics, x, weights, counts)
        )

    def workspace(self, runs: int, dimension: int) -> int:
        return self.model.workspace(runs, sum(indicator_widths(self._counts(dimension))))

    @property
    def label(self) -> str:
        return self.model.label


def _require_levels(
    diagnostics: Diagnostics, x: Array, weights: Array, counts: tuple[int, ...]
) -> Diagnostics:
    bad = (weights > 0) & ~jax.vmap(lambda point: _are_levels(point, counts))(x)
    return diagnostics.failing(Failure.NOT_A_LEVEL, jnp.any(bad), worst_row=jnp.argmax(bad))
