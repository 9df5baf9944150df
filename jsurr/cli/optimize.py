"""``jsurr optimize``."""

from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Confidence, SavedFile, Seed
from jsurr.cli.streams import print_json, print_text
from jsurr.cli.terminal import opened

INFEASIBLE_STATUS = 3


def command(
    saved: SavedFile,
    minimize: Annotated[
        str, typer.Option(metavar="OUTPUT[:MEASURE]", help="The cost. A name alone is its mean.")
    ],
    subject_to: Annotated[
        list[str] | None,
        typer.Option(metavar="OUTPUT:MEASURE<=LIMIT", help="In quotes; repeat for more."),
    ] = None,
    confidence: Confidence = None,
    max_no_result: Annotated[
        float, typer.Option(metavar="CHANCE", help="How likely a run of the design may be to fail.")
    ] = 0.1,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Choose the design variables. The exit status is 3 if no design meets the limits.

    \b
    Example: jsurr optimize beam.jsurr --minimize area --subject-to "stress:avar:0.9<=40000"
    """
    limits = subject_to or []
    with opened(saved, "Searching the designs") as project:
        from jsurr.workflow.summary import risks_as_data

        best = project.optimize(
            minimize, limits, confidence, seed=seed, max_no_result=max_no_result
        )

    if as_json:
        verdict = {"feasible": best.feasible, "reason": best.reason, "design": best.design}
        figures = {"nearest": best.nearest, "cost": best.cost, "no_result": best.no_result}
        print_json(verdict | figures | {"limits": risks_as_data(limits, best.risks)})
    else:
        print_text(str(best))
    if not best.feasible:
        raise typer.Exit(INFEASIBLE_STATUS)
