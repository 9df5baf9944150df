"""``jsurr suggest``."""

from typing import Annotated

import typer

from jsurr.cli.options import SavedFile, Seed
from jsurr.cli.terminal import one_line_errors, print_text, remark, start_jax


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
    seed: Seed = 0,
) -> None:
    """Write the runs to make next, as CSV, best first.

    Example: jsurr suggest truss.jsurr -n 10 --measure pof:0.11 > next.csv
    """
    with one_line_errors():
        start_jax()
        import jax

        from jsurr.io.archive import load_project
        from jsurr.io.writing import as_csv

        project = load_project(saved)
        points = project.suggest(count, measure, output, key=jax.random.key(seed))

    if project.runs.inputs is None:
        remark("No input distribution was given, so the points fill the box of the runs.")
    print_text(as_csv(project.runs.input_names, points.tolist()).rstrip("\n"))
