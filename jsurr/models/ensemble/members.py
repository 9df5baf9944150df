"""The models that ``Auto`` tries, given the size of the runs and the shape of their output."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from jsurr.core.screening import Screening
from jsurr.core.surrogate import Surrogate
from jsurr.data.output_shape import OutputShape
from jsurr.data.runs import Runs
from jsurr.inputs.joint import Inputs
from jsurr.models.gp.inducing import Inducing
from jsurr.models.gp.kriging import Kriging
from jsurr.models.gp.regimes import fit_regimes
from jsurr.models.gp.tuning import TUNING_RUNS
from jsurr.models.gp.warped_kriging import WarpedKriging
from jsurr.models.polynomial.sparse_pce import SparsePCE

# Beyond this, exact kernel models take minutes and gigabytes.
MOST_EXACT_RUNS = 3000
# Beyond this, a second interacting member doubles the time for little gain.
MANY_INPUTS = 25

TWO_REGIMES = "Two regimes"
SMOOTH = WarpedKriging("gaussian", tuning_runs=TUNING_RUNS)
ROUGH = WarpedKriging("matern52", tuning_runs=TUNING_RUNS)
RIDGED = WarpedKriging("matern52", ridge=True, tuning_runs=TUNING_RUNS)


class Expected(NamedTuple):
    """What the runs may call for. A member that they rule out is not even compiled."""

    free: bool = True  # an output with no floor or ceiling
    limited: bool = True
    jump: bool = True
    points: int | None = None  # at least as many as are distinct

    def censors(self, points: int) -> bool:
        return self.limited and points <= MOST_EXACT_RUNS


class Member(NamedTuple):
    label: str
    fit: Callable[[Runs], tuple[Surrogate, Screening]]
    applies: Any = True  # it may be traced


def _member(process: Kriging | WarpedKriging, points: int, applies: Any = True) -> Member:
    model = process if points <= MOST_EXACT_RUNS else Inducing(process)
    return Member(model.label, model.fit_screened, applies)


def plain_member(points: int) -> Member:
    """It is always fitted, and chooses the scale for the others."""
    return _member(Kriging("matern52", tuning_runs=TUNING_RUNS), points)


def other_members(
    inputs: Inputs | None, expected: Expected, size: tuple[int, ...], shape: OutputShape
) -> list[Member]:
    (points, dimension), members = size, []
    censors = expected.censors(points)
    if expected.free or not censors:
        applies = ~shape.has_limit if censors else True
        processes = [SMOOTH, ROUGH, RIDGED] if dimension <= MANY_INPUTS else [SMOOTH, RIDGED]
        members += [_member(process, points, applies) for process in processes]
        members.append(Member("SparsePCE", SparsePCE(inputs).fit_screened, applies))
    if censors:
        # A fold can lose the few runs on a limit, and must still have members.
        applies = shape.has_limit if expected.free else True
        for process in (ROUGH, RIDGED):
            fit = partial(process.fit_censored, sides=shape.sides)
            members.append(Member(f"{process.label}, censored", fit, applies))
    if expected.jump and points <= MOST_EXACT_RUNS:
        fit = partial(fit_regimes, RIDGED, is_upper=shape.above_jump)
        members.append(Member(TWO_REGIMES, fit, shape.has_jump))
    return members
