"""``jsurr fit``."""

import json
from pathlib import Path
from typing import Annotated

import typer

from jsurr.cli.terminal import one_line_errors, printable, progress_bar, remark, start_jax
from jsurr.errors import JsurrError


def command(
    runs: Annotated[Path, typer.Argument(help="A table with one row for each run.")],
    output: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An output column; repeat for more. Default: the last."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column to leave out; repeat for more."),
    ] = None,
    conservative: Annotated[
        str,
        typer.Option(metavar="fsd|icx|avar:LEVEL", help="What must not be under-estimated."),
    ] = "fsd",
    as_json: Annotated[bool, typer.Option("--json", help="Print the result as JSON.")] = False,
) -> None:
    """Rank surrogates by cross-validation, blend them, and certify a conservative one.

    Example: jsurr fit runs.csv --output deflection --conservative avar:0.9
    """
    with one_line_errors():
        from jsurr.io.table import read_table

        table = read_table(runs, output or (), ignore or ())
        start_jax()
        from jsurr.analysis.study import study
        from jsurr.cli.summary import as_data, as_text
        from jsurr.risk.names import parse_criterion

        criterion = parse_criterion(conservative)
        studies = {}
        with progress_bar() as update:
            for column, name in enumerate(table.outputs):

                def progress(task: str, share: float, column: int = column) -> None:
                    update(
                        f"{table.outputs[column]}: {task}", (column + share) / len(table.outputs)
                    )

                try:
                    studies[name] = study(table.x, table.y[:, column], criterion, progress=progress)
                except JsurrError as error:
                    raise JsurrError(f'{runs}, column "{name}": {error}') from None

    for each in table.remarks:
        remark(each)
    if as_json:
        data = {name: as_data(table.inputs, result) for name, result in studies.items()}
        typer.echo(json.dumps(data, indent=2, allow_nan=False))
    else:
        texts = (as_text(name, table.inputs, result) for name, result in studies.items())
        typer.echo(printable("\n\n\n".join(texts)))
