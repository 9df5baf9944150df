"""``jsurr doe``."""

from pathlib import Path
from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Out
from jsurr.cli.streams import print_table, remark
from jsurr.cli.terminal import check_out, spinner, working


def command(
    problem: Annotated[Path, typer.Argument(help="The inputs' distributions, in TOML.")],
    count: Annotated[int, typer.Option("-n", help="How many runs. Ten an input is a fair start.")],
    seed: Annotated[int, typer.Option(help="Of the random numbers.")] = 0,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Write the first runs to make, as CSV: a Latin hypercube.

    \b
    Example: jsurr doe problem.toml -n 80 --out runs.csv
    """
    check_out(out, problem)
    with working() as js, spinner("Spreading the runs"):
        points = js.doe(problem, count, seed=seed)
    remark(*points.attrs["remarks"])
    print_table(points, as_json, out)
