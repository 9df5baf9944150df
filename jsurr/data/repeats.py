"""The repeats of each point as one row, so that a fit costs no more than its distinct points do."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsurr.data.redundancy import first_equal_row, without_copies
from jsurr.data.runs import Runs
from jsurr.numerics.scaling import safe_reciprocal


class Repeats(NamedTuple):
    """Each run's place among the distinct points, which keep the order of their first runs."""

    places: Array  # past the end for a run that is absent, or a pasted copy
    weights: Float[Array, " n"]
    x: Float[Array, "m d"]
    first_rows: Array

    @classmethod
    def of(cls, runs: Runs, size: int) -> "Repeats":
        """``size`` is at least the number of distinct points."""
        x, y, weights = runs.filled()
        # A copy of a run would predict it perfectly when it is left out.
        counted = without_copies(x, y, weights > 0)
        firsts = first_equal_row(x, counted)
        is_first = counted & (firsts == jnp.arange(len(x)))
        (rows,) = jnp.nonzero(is_first, size=size, fill_value=jnp.argmax(counted))
        places = jnp.where(counted, (jnp.cumsum(is_first) - 1)[firsts], size)
        return cls(places, weights * counted, x[rows], rows)

    def total(self, values: Float[Array, " n"]) -> Float[Array, " m"]:
        return jax.ops.segment_sum(values, self.places, len(self.x))

    @property
    def counts(self) -> Float[Array, " m"]:
        return self.total(jnp.ones_like(self.weights))

    def means(self, y: Float[Array, " n"]) -> Float[Array, " m"]:
        # From one of the values, so that equal ones give that value to the last digit.
        anchors = jax.lax.stop_gradient(jax.ops.segment_max(y, self.places, len(self.x)))
        anchors = jnp.where(self.counts > 0, anchors, 0.0)
        offsets = y - anchors.take(self.places, mode="clip")
        return anchors + self.total(offsets) * safe_reciprocal(self.counts)

    def variances(self, y: Float[Array, " n"]) -> Float[Array, " m"]:
        """Of one run about its point's mean; 0 for a point that was run once."""
        deviations = y - self.means(y).take(self.places, mode="clip")
        return self.total(deviations**2) * safe_reciprocal(jnp.maximum(self.counts - 1, 0.0))
