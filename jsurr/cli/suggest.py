"""``jsurr suggest``."""

from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Out, SavedFile, Seed
from jsurr.cli.streams import print_table, remark
from jsurr.cli.terminal import check_out, opened


def command(
    saved: SavedFile,
    count: Annotated[int, typer.Option("-n", help="How many runs.")] = 10,
    measure: Annotated[
        str | None,
        typer.Option("--measure", metavar="MEASURE", help="What to improve. Default: accuracy."),
    ] = None,
    output: Annotated[
        str | None, typer.Option(metavar="NAME", help="Which output, if there are several.")
    ] = None,
    seed: Seed = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Write the runs to make next, as CSV, best first.

    \b
    Example: jsurr suggest truss.jsurr -n 10 --measure pof:0.11 --out next.csv
    """
    check_out(out, saved)
    with opened(saved, "Choosing the runs") as project:
        points = project.suggest(count, measure, output, seed=seed)

    if project.runs.inputs is None:
        remark("No input distribution was given, so the points fill the region of the runs.")
    remark(*points.attrs["remarks"])
    print_table(points, as_json, out)
