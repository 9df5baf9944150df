"""``jsurr report``."""

from pathlib import Path
from typing import Annotated

import typer

from jsurr.cli.options import AsJson, At, Measures, SavedFile, as_design
from jsurr.cli.streams import print_json, remark
from jsurr.cli.terminal import check_out, progress_bar, working


def command(
    saved: SavedFile,
    report: Annotated[Path, typer.Option(metavar="R.html", help="The file to write.")],
    measures: Measures = None,
    at: At = None,
    as_json: AsJson = False,
) -> None:
    """Write one HTML file for a reviewer.

    \b
    Example: jsurr report truss.jsurr --report truss.html --measure pof:0.11
    """
    check_out(report, saved)
    with working() as js, progress_bar() as update:
        from jsurr.workflow.project import Project
        from jsurr.workflow.storage import load

        project = load(saved, Project)
        js.write_report(report, project, measures or (), design=as_design(at), progress=update)
    if as_json:
        print_json({"report": str(report)})
    remark(f"Wrote {report}.")
