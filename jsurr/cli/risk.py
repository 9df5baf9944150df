"""``jsurr risk``."""

from typing import Annotated

import typer

from jsurr.cli.options import AsJson, At, Confidence, Measures, SavedFile, Seed, as_design
from jsurr.cli.streams import print_json, print_text, remark
from jsurr.cli.terminal import opened


def command(
    saved: SavedFile,
    measures: Measures = None,
    output: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Only this output; repeat for more.")
    ] = None,
    at: At = None,
    confidence: Confidence = None,
    seed: Seed = None,
    as_json: AsJson = False,
) -> None:
    """Estimate the real system's risk, and bound it.

    The measures are by default those of the fit, or else avar:0.9.

    \b
    Example: jsurr risk truss.jsurr --measure avar:0.9 --measure pof:0.1
    """
    with opened(saved, "Bounding the risk") as project:
        from jsurr.workflow.summary import risks_as_data, risks_as_text

        asked = measures or project.measures
        risks = project.risk(
            asked, confidence, outputs=output or (), design=as_design(at), seed=seed
        )

    if as_json:
        if (first := next(iter(risks.values()))[0]).from_rows:
            remark(first.scope)
        print_json({name: risks_as_data(asked, each) for name, each in risks.items()})
    else:
        print_text("\n\n\n".join(risks_as_text(project.runs, risks)))
