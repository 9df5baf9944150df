"""``jsurr predict``."""

from pathlib import Path
from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Out, SavedFile, Sheet
from jsurr.cli.streams import print_table, remark
from jsurr.cli.terminal import check_out, opened


def command(
    saved: SavedFile,
    path: Annotated[Path, typer.Argument(metavar="POINTS", help="A table of the inputs.")],
    level: Annotated[float, typer.Option(help="The chance that an interval holds a run.")] = 0.9,
    sheet: Sheet = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Predict each row, as CSV, with intervals and a mark where it extrapolates.

    \b
    Example: jsurr predict truss.jsurr new.csv --out predictions.csv
    """
    check_out(out, saved, path)
    with opened(saved, "Predicting") as project:
        table = project.predict(path, level, sheet=sheet)
    remark(*table.attrs["remarks"])
    print_table(table, as_json, out)
