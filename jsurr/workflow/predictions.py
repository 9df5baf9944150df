"""Predictions as a table, with intervals and a mark on each row that extrapolates."""

import itertools
from collections.abc import Sequence

import numpy as np

from jsurr.bounds.extrapolation import at_an_edge, reach
from jsurr.bounds.intervals import local_margins, prediction_interval, safety_margin
from jsurr.checks.values import as_level
from jsurr.data.families import swept_inputs
from jsurr.io.frames import Frame, pandas
from jsurr.io.named_runs import NamedRuns
from jsurr.io.tables.points import Points
from jsurr.models.wrappers.categories import indicator_widths
from jsurr.workflow.outputs import FittedOutput, encoded_points, level_counts


def place_among(runs: NamedRuns, present: np.ndarray, x: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each point, the inputs whose range it leaves, and whether it is remote."""
    own, groups = np.asarray(runs.x)[present], np.asarray(runs.groups)[present]
    beyond, remote = reach(encoded_points(runs, own), groups, encoded_points(runs, x))
    firsts = np.cumsum([0, *indicator_widths(level_counts(runs))])[:-1]
    return beyond[:, firsts], remote


def tabulate(
    points: Points,
    runs: NamedRuns,
    fits: Sequence[FittedOutput],
    conservative: bool,
    level: float,
) -> Frame:
    level, x, remarks = as_level("level", level), points.x, list(points.remarks)
    # Outputs that failed in the same runs share one search.
    patterns, pattern_of = np.unique(~np.isnan(np.asarray(runs.y)).T, axis=0, return_inverse=True)
    places = [place_among(runs, present, x) for present in patterns]
    values, extras = {}, {}
    untested, off_axes = np.zeros(len(x), bool), np.zeros(len(x), bool)
    for output, (name, fitted) in enumerate(zip(runs.output_names, fits, strict=True)):
        beyond, remote = places[pattern_of.flat[output]]
        validated = fitted.validated
        draws = np.asarray(validated.draw_of_row)[: fitted.runs]
        has_scores = validated.scores is not None and not validated.has_families
        errors, scored = fitted.scores if has_scores else fitted.errors, np.full(len(x), has_scores)
        inside, outside = _margins(np.asarray(runs.x), errors, level, draws)
        margins = np.where(beyond.any(axis=1), outside, inside)
        if has_scores and validated.refits is not None:
            held_out = np.asarray(runs.y)[:, output] - fitted.errors
            local = local_margins(errors, held_out, np.ones(fitted.runs), draws, level)
            parts = np.searchsorted(local.edges, np.asarray(validated.surrogate(x)))
            margins = np.maximum(margins, local.margins[parts])
        if fitted.errors_within is not None:
            known = _in_a_known_family(runs, patterns[pattern_of.flat[output]], x)
            known &= ~beyond.any(axis=1)
            scored[known] = fitted.scores_within is not None
            within = fitted.errors_within if fitted.scores_within is None else fitted.scores_within
            margins[known], _ = _margins(np.asarray(runs.x), np.asarray(within), level)
        margins[remote] = np.inf
        ends = np.array(
            prediction_interval(validated.surrogate, validated.grid, margins, scored, x)
        )
        untested |= np.isinf(validated.grid.allowance(validated.surrogate, x))
        if (axes := validated.grid.axes) is not None:
            off_axes |= np.isinf(axes.allowance(x))
        ends = np.where(np.isfinite(ends).all(axis=0), ends, np.nan)
        low, high = np.clip(ends, *runs.range_of(output).ends)
        values[name] = estimate = np.asarray(fitted.validated.surrogate(x))
        if conservative and fitted.conservative:
            values[name] = np.asarray(fitted.conservative.surrogate(x))
            extras[f"{name}_estimate"] = estimate
        extras |= {f"{name}_low": low, f"{name}_high": high}
        if fitted.failures is not None:
            extras[f"{name}_fails"] = np.asarray(fitted.failures(x))
        if np.isinf(inside):
            remarks.append(f"Too few runs of {name} for a {level:g} interval. Lower --level.")

    beyond, remote = (np.any(each, axis=0) for each in zip(*places, strict=True))
    untested &= ~off_axes
    extras |= {
        "extrapolates": beyond.any(axis=1) | remote | off_axes,
        "why": _why(runs, beyond, off_axes, remote, untested),
    }
    if count := extras["extrapolates"].sum():
        remarks.append(
            f"{count} of {len(x)} rows extrapolate. Those that lie further out than any held-out "
            "run get no interval."
        )
    if off_axes.any():
        remarks.append(
            f"{off_axes.sum()} of {len(x)} rows move several inputs, where the runs move one at a "
            "time, and get no interval. Add runs from a Latin hypercube."
        )
    if untested.any():
        remarks.append(
            f"{untested.sum()} of {len(x)} rows lie between the only two values of an input, and "
            "get no interval. Add runs at a third value."
        )
    for name, column in extras.items():
        while name in values or name in points.frame:
            name += "_"
        values[name] = column
    table = pandas().concat(
        [points.frame, pandas().DataFrame(values, index=points.frame.index)], axis=1
    )
    table.attrs["remarks"] = remarks
    return table


def _in_a_known_family(runs: NamedRuns, present: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Whether a point equals a run that succeeded, to five digits, in all that was not swept."""
    from scipy.spatial import KDTree  # slow to import

    x = np.asarray(runs.x)
    fixed = ~swept_inputs(x, np.asarray(runs.groups)) & (np.ptp(x, axis=0) > 0)
    if not fixed.any():
        return np.zeros(len(points), bool)
    own, new = (each[:, fixed] / x[:, fixed].std(axis=0) for each in (x[present], points))
    return KDTree(np.unique(own, axis=0)).query(new)[0] < 1e-5


def _margins(
    x: np.ndarray, errors: np.ndarray, level: float, draws: np.ndarray | None = None
) -> tuple[float, float]:
    """Within the runs' range; and beyond it, where only the runs at its edge were tested.

    The errors of a repeated point count as one, or else those that share a label in ``draws``.
    """
    tested = ~np.isnan(errors)
    at_edges = np.full_like(errors, np.nan)
    points, point_of_row = np.unique(x[tested], axis=0, return_inverse=True)
    at_edges[tested] = np.where(at_an_edge(points)[point_of_row.ravel()], errors[tested], np.nan)
    if draws is None:
        draws = np.unique(x, axis=0, return_inverse=True)[1].ravel()
    inside, outside = np.asarray(
        safety_margin(np.c_[errors, at_edges], level, "both", groups=draws)
    )
    return inside, max(inside, outside)


def _why(
    runs: NamedRuns,
    beyond: np.ndarray,
    off_axes: np.ndarray,
    remote: np.ndarray,
    untested: np.ndarray,
) -> np.ndarray:
    texts = ["off the sweep's axes", "far from every run", "between an input's only two values"]
    reasons, names = (
        np.select([off_axes, remote, untested], texts, "").astype(object),
        runs.input_names,
    )
    for row in np.flatnonzero(beyond.any(axis=1)):
        reasons[row] = "beyond the range of " + " and ".join(itertools.compress(names, beyond[row]))
    return reasons
