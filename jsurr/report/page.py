"""One HTML file for a reviewer. It has no script, and fetches nothing."""

import hashlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jsurr.analysis.sensitivity import ShapleyEffects, SobolIndices
from jsurr.analysis.study import Progress, quietly
from jsurr.bounds.risk_estimate import PARTS, RiskEstimate
from jsurr.checks.values import as_instance, as_names
from jsurr.codegen.templating import templates_of
from jsurr.core.display import Listing
from jsurr.inputs.design_variables import design_names
from jsurr.io.named_runs import NamedRuns
from jsurr.io.problem_file import describe_distribution
from jsurr.io.writing import check_destination, write_text
from jsurr.report import verdict
from jsurr.report.sensitivity import plot_sensitivity
from jsurr.report.slices import plot_slices
from jsurr.report.tails import WithNoise, plot_tails
from jsurr.report.validation import plot_validation
from jsurr.workflow.project import Project
from jsurr.workflow.settings import as_options
from jsurr.workflow.summary import Summary, risk_notes, summaries

MOST_SLICES = 12


def write_report(
    path: str | Path,
    project: Project,
    measures: Sequence[str] = (),
    *,
    design: Mapping[str, Any] | None = None,
    progress: Progress = quietly,
) -> None:
    """Write the report. The ``measures`` are by default those of the fit, or else avar:0.9.

    With design variables, it gives the risk at ``design``, and none without one.
    """
    runs = as_instance("project", project, Project, "js.Project.fit(...)").runs
    path = Path(path).absolute()  # the working folder may change before the page is ready
    check_destination(path, [])
    risks = {}
    if measures or design or not design_names(runs.inputs):
        progress("Bounding the risk", 0.0)
        risks = (not (measures or design) and project.risks) or project.risk(
            measures, design=design
        )
    progress("Sharing out the variance", 0.3)
    shares, sections = project.sensitivity(), []
    for index, summary in enumerate(found := summaries(runs, project.outputs)):
        progress(f"{summary.name}: plots", 0.6 + 0.4 * index / len(found))
        sections.append(
            _section(project, summary, risks.get(summary.name, []), shares[summary.name])
        )

    at = [f"{name}={value}" for name, value in (design or {}).items()]
    options = as_options(measure=as_names(measures), at=at, report=Path(path).name)
    page = (
        templates_of("jsurr.report")
        .get_template("page.html")
        .render(
            runs=runs,
            settings=project.settings,
            sections=sections,
            risk_notes=risks and risk_notes([each for own in risks.values() for each in own]),
            design=at,
            columns=_columns(runs),
            correlations=runs.inputs.correlations if runs.inputs else {},
            commands=[
                f"{project.settings.command} --save M.jsurr",
                f"jsurr report M.jsurr {options}",
            ],
            fingerprint=hashlib.sha256(
                np.hstack([runs.x, runs.y]).astype("<f8").tobytes()
            ).hexdigest(),
            jax_version=jax.__version__,
        )
    )
    write_text(path, page)


def _section(
    project: Project,
    summary: Summary,
    risks: Sequence[RiskEstimate],
    shares: SobolIndices | ShapleyEffects,
) -> dict[str, Any]:
    runs, fitted, y = project.runs, summary.fitted, summary.y
    title, safe = runs.titled(summary.name), fitted.conservative
    lines = [(verdict.accuracy(summary), summary.is_poor)]
    lines += [(summary.of_failures, True)] if summary.of_failures else []
    lines += [(verdict.risk(each, summary), bool(each.reason)) for each in risks]
    # A model that does not follow the runs says nothing of what drives them.
    explained = not (shares.reason or summary.is_poor)
    lines += [(verdict.drivers(shares), False)] if explained else []
    lines += [(shares.reason, True)] if shares.reason and shares.variance > 0 else []

    curves: dict[str, Any] = {"model in use, held out": (y - np.nan_to_num(fitted.errors))}
    # A closer fit has too little noise to show.
    noisy = (
        fitted.validated.surrogate.has_variance and fitted.rmse > verdict.CLOSE_FIT * summary.spread
    )
    curves |= (
        {"model in use, with its noise": WithNoise(fitted.validated.surrogate)} if noisy else {}
    )
    curves |= {"conservative fit": safe.surrogate} if safe else {}
    leading = [runs.input_names[j] for j, _ in shares.ranking[:MOST_SLICES]]
    plots = {
        "validation": plot_validation(y, fitted.errors, name=title),
        "tails": plot_tails(curves, runs.x, y, tail=runs.tails[summary.output], name=title),
        "sensitivity": plot_sensitivity(shares) if explained else None,
        "slices": plot_slices(project, summary.name, leading),
    }
    return {
        "title": title,
        "summary": summary,
        "verdict": lines,
        "risks": risks,
        "risk_table": _risk_table(risks) if risks else None,
        "conservative": summary.conservative(safe) if safe else None,
        "plots": {name: plot and plot.as_url() for name, plot in plots.items()},
    }


def _risk_table(risks: Sequence[RiskEstimate]) -> Listing:
    def row(risk: RiskEstimate) -> list[str]:
        if risk.reason:
            return [risk.heading, "none", "none", *["-"] * len(PARTS)]
        parts = [f"{getattr(risk, name):+z.2g}" for name in PARTS]
        return [risk.heading, f"{risk.estimate:.5g}", f"{risk.side} {risk.upper:.5g}", *parts]

    parts = (name.replace("_", " ") for name in PARTS)
    return Listing(("measure", "estimate", f"{risks[0].percent} bound", *parts), [*map(row, risks)])


def _columns(runs: NamedRuns) -> Listing:
    roles = ["category" if levels else "input" for levels in runs.levels]
    if runs.inputs is not None:
        roles = list(map(describe_distribution, runs.inputs.distributions))
    for output, tail in enumerate(runs.tails):
        roles.append(", ".join([f"output, {tail} tail bad", *runs.range_of(output).words]))
    names, levels = (*runs.input_names, *runs.output_names), (*runs.levels, *[()] * len(runs.tails))
    spans = [
        ", ".join(own) or f"{np.nanmin(values):.4g} to {np.nanmax(values):.4g}"
        for own, values in zip(levels, np.hstack([runs.x, runs.y]).T, strict=True)
    ]
    rows = list(zip(map(runs.titled, names), roles, spans, strict=True))
    return Listing(("column", "role or distribution", "in the runs"), rows)
