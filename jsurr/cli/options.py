"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

SavedFile = Annotated[Path, typer.Argument(metavar="M.jsurr", help="From jsurr fit --save.")]
Measures = Annotated[
    list[str] | None,
    typer.Option(
        "--measure",
        metavar="MEASURE",
        help="avar:LEVEL, quantile:LEVEL, mean, pof:LIMIT or bpof:LIMIT; repeat for more.",
    ),
]
Confidence = Annotated[float, typer.Option(help="The chance that each bound holds.")]
Seed = Annotated[int, typer.Option(min=0, max=2**32 - 1, help="Of the random numbers.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
