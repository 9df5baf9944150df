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
At = Annotated[
    list[str] | None,
    typer.Option(metavar="NAME=VALUE", help="A design variable's value; repeat for each."),
]
Sheet = Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet.")]
Confidence = Annotated[
    float | None, typer.Option(help="The chance that each bound holds. Default: as at the fit.")
]
Seed = Annotated[int | None, typer.Option(help="Of the random numbers. Default: as at the fit.")]
Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write the result there, and print nothing."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]


def as_design(pairs: list[str] | None) -> dict[str, str]:
    return {name: value for name, _, value in (each.rpartition("=") for each in pairs or ())}
