"""What one output's values show by themselves: a floor, a ceiling, a jump, or many decades."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Scalar

from jsurr.numerics.scaling import Scaling

# A limit needs this many runs on it, and this many times as many as a value elsewhere has.
LEAST_ON_LIMIT, PILE = 3, 2.5
# A solver's rounding scatters the runs on a limit by up to this share of the range...
ROUNDING = 1e-5
# ...and the next run lies this many times as far off. An output over many decades has no such gap.
CLEARANCE = 100.0
# A jump has this many runs on each side, and holds this share of the variance...
LEAST_IN_REGIME, JUMP_SHARE = 4, 0.04
# ...and is this many times as wide as the gaps beside it, as one gap in 700 is by chance.
JUMP_WIDTH = 12.0
# A logarithm changes little unless the largest value is this many times the least.
DECADES = 10.0
# A margin that could cross 0 has logarithms with a long lower tail, and a skewness below -1.
LEAST_LOG_SKEWNESS = -0.6


class OutputShape(NamedTuple):
    sides: Float[Array, " n"]  # -1 for a run on the floor, 1 on the ceiling, and else 0
    has_jump: Bool[Array, ""]
    above_jump: Bool[Array, " n"]
    spans_decades: Bool[Array, ""]
    is_positive: Bool[Array, ""]  # by its nature, and not only in these runs

    @property
    def has_limit(self) -> Bool[Array, ""]:
        return jnp.any(self.sides != 0)

    @classmethod
    def of(cls, y: Float[Array, " n"], present: Bool[Array, " n"]) -> "OutputShape":
        """An absent row holds a present value. With a limit there is no jump."""
        y = jax.lax.stop_gradient(y)
        on_floor, on_ceiling = _on_floor(y, present), _on_floor(-y, present)
        sides = 1.0 * on_ceiling - on_floor
        has_jump, threshold = _widest_jump(y, present)
        spans_decades = (jnp.min(y) > 0) & (jnp.max(y) > DECADES * jnp.min(y)) & ~jnp.any(on_floor)
        logs, shares = jnp.log(jnp.where(spans_decades, y, 1.0)), present / jnp.sum(present)
        is_positive = spans_decades & (
            shares @ Scaling.of(logs, shares)(logs) ** 3 > LEAST_LOG_SKEWNESS
        )
        return cls(sides, has_jump & jnp.all(sides == 0), y > threshold, spans_decades, is_positive)


def _on_floor(y: Array, present: Array) -> Bool[Array, " n"]:
    heights = jnp.sort(jnp.where(present, y - jnp.min(y), jnp.inf))
    count, below, above = jnp.sum(present), heights[:-1], heights[1:]
    rounding = ROUNDING * jnp.ptp(y)
    is_parted = (below <= rounding) & (above > jnp.maximum(CLEARANCE * below, rounding))
    is_clear = (is_parted | ((below == 0) & (above > 0))) & jnp.isfinite(above)
    on_floor = jnp.max(jnp.arange(1, len(y)), where=is_clear, initial=0)
    # Rounded or discrete outputs repeat everywhere, and so at their least value too.
    distinct_above = jnp.sum(
        (above > below) & jnp.isfinite(above) & (jnp.arange(1, len(y)) >= on_floor)
    )
    usual = (count - on_floor) / jnp.maximum(distinct_above, 1)
    at_next = jnp.sum(heights == heights[on_floor])
    is_floor = (on_floor >= LEAST_ON_LIMIT) & (on_floor > PILE * jnp.maximum(usual, at_next))
    return is_floor & (distinct_above >= 3) & present & (y - jnp.min(y) < heights[on_floor])


def _widest_jump(y: Array, present: Array) -> tuple[Bool[Array, ""], Scalar]:
    """Whether the sorted values have a gap that chance does not explain, and its middle."""
    if len(y) < 2 * LEAST_IN_REGIME:
        return jnp.asarray(False), y[0]
    count, ordered = jnp.sum(present), jnp.sort(jnp.where(present, y, jnp.max(y)))
    below, gaps, reach = jnp.arange(1, len(y)), jnp.diff(ordered), LEAST_IN_REGIME - 1
    span = ordered.take(below + reach, mode="clip") - ordered.take(below - 1 - reach, mode="clip")
    beside = (span - gaps) / (2 * reach)
    parts = below / count * (1 - below / count)
    # Levels that many runs share exactly are a grid's, and not regimes.
    eligible = (jnp.minimum(below, count - below) >= LEAST_IN_REGIME) & (gaps > JUMP_WIDTH * beside)
    eligible &= (beside > 0) | (jnp.sum(gaps > 0) == 1)
    variances = jnp.where(eligible, gaps**2 * parts, 0.0)
    best = jnp.argmax(variances)
    has_jump = variances[best] > JUMP_SHARE * jnp.var(y, where=present)
    return has_jump, (ordered[best] + ordered[best + 1]) / 2
