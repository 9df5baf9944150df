"""What ``Auto`` made of an output, in words, so that the user can check it."""

from collections.abc import Callable

import numpy as np

from jsurr.core.surrogate import Surrogate
from jsurr.core.wrapper import Wrapper
from jsurr.models.ensemble.blend import Blend
from jsurr.models.ensemble.local_variance import LocalVariance
from jsurr.models.ensemble.members import TWO_REGIMES
from jsurr.models.wrappers.in_range import UNLIMITED, Clipped


def findings(surrogate: Surrogate, with_unit: Callable[[float], str]) -> list[str]:
    """Sentences; none for another model."""
    while isinstance(surrogate, Wrapper):
        surrogate = surrogate.base
    if not isinstance(surrogate, Blend):
        return []
    member = surrogate.members[0]
    if not (isinstance(member, Clipped) and isinstance(member.base, LocalVariance)):
        return []
    found, low, high = [], float(member.low), float(member.high)
    if bool(member.is_log):
        found.append("It models the logarithm, so its errors are relative.")
    if low > -UNLIMITED:
        found.append(f"It never goes below {with_unit(low)}.")
    if high < UNLIMITED:
        found.append(f"It never goes above {with_unit(high)}.")
    if dict(zip(surrogate.labels, np.asarray(surrogate.weights), strict=True)).get(TWO_REGIMES):
        found.append("The output jumps between two regimes.")
    outliers = member.base.outliers
    if rows := [
        str(int(row) + 1) for row in np.asarray(outliers.rows)[np.asarray(outliers.misses) != 0]
    ]:
        found.append(
            f"It leaves out as unconverged, far off the others, run {' and '.join(rows)} (counted "
            "from 1). If that result is real, add runs near it."
        )
    return found
