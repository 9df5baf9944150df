"""The response along each input, through one central run."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from jsurr.checks.spelling import find_name
from jsurr.checks.values import as_instance, as_names
from jsurr.data.ties import Ties
from jsurr.report.figures import as_label, figure_or_new
from jsurr.workflow.predictions import place_among
from jsurr.workflow.project import Project

POINTS, COLUMNS = 60, 4
# A whole-number input gets a mark at each value, unless so many would run together.
MOST_MARKS = 20


def plot_slices(
    project: Project, output: str | None = None, inputs: Sequence[str] = (), *, figure: Any = None
) -> Any:
    """One panel for each of ``inputs``, or for all. A line is dotted where no run is near.

    Inputs that keep a fixed sum in the runs move together so as to keep it.
    """
    runs = as_instance("project", project, Project, "js.Project.fit(...)").runs
    index, names = runs.output(output), runs.input_names
    shown = [find_name(name, names, "inputs", "input") for name in as_names(inputs) or names]
    present = ~np.isnan(np.asarray(runs.y)[:, index])
    x, y = np.asarray(runs.x)[present], np.asarray(runs.y)[present, index]
    scores = (x - x.mean(axis=0)) / np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1.0)
    central = np.argmin(np.sum(scores**2, axis=1))

    ties = Ties.of(x, ~runs.is_category)
    points = np.tile(x[central], (len(shown), POINTS, 1))
    for line, j in zip(points, shown, strict=True):
        along = np.linspace(x[:, j].min(), x[:, j].max(), POINTS)
        if ties is not None and ties.tied[j]:
            line += np.outer(along - x[central, j], ties.direction(j))
        line[:, j] = np.round(along) if runs.levels[j] or runs.is_whole[j] else along
    flat = points.reshape(-1, len(names))
    values = np.reshape(project.outputs[index].validated.surrogate(flat), (-1, POINTS))
    remote = place_among(runs, present, flat)[1].reshape(-1, POINTS)

    columns = min(COLUMNS, len(shown))
    rows = -(-len(shown) // columns)
    figure = figure_or_new(figure, 8.5, 0.7 + 1.8 * rows)
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, j, line, value, far in zip(panels, shown, points, values, remote, strict=False):
        levels, value = runs.levels[j], np.asarray(value)
        far_style, near_style = (
            ({"marker": "o", "linestyle": "", "mfc": face} for face in ("none", "C0"))
            if levels or (runs.is_whole[j] and np.ptp(x[:, j]) < MOST_MARKS)
            else ({"linestyle": ":"}, {})
        )
        axes.plot(line[:, j], value, color="C0", **far_style)
        axes.plot(line[:, j], np.where(far, np.nan, value), color="C0", **near_style)
        axes.plot(x[central, j], y[central], "k+")
        axes.set_xlabel(as_label(runs.titled(names[j]), 88 // columns))
        if levels:
            axes.set_xticks(
                range(len(levels)),
                [as_label(each, 10) for each in levels],
                rotation=45 * (len(levels) > 3),
            )
            axes.margins(x=0.2)
        else:
            axes.locator_params("x", nbins=3, integer=bool(runs.is_whole[j]))
    for axes in panels[len(shown) :]:
        axes.remove()
    figure.supylabel(as_label(runs.titled(runs.output_names[index]), 22 * rows), fontsize="medium")
    return figure
