"""``jsurr fit``."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jsurr.cli.options import AsJson, Confidence, Measures
from jsurr.cli.terminal import (
    one_line_errors,
    print_json,
    print_text,
    progress_bar,
    remark,
    start_jax,
)
from jsurr.errors import JsurrError

if TYPE_CHECKING:
    from jsurr.analysis.project import NamedRuns
    from jsurr.analysis.study import Study


def command(
    path: Annotated[Path, typer.Argument(metavar="RUNS", help="A table with a row for each run.")],
    problem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The inputs' distributions, in TOML.")
    ] = None,
    output: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An output column; repeat for more. Default: the last."),
    ] = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A column to leave out; repeat for more."),
    ] = None,
    measures: Measures = None,
    confidence: Confidence = 0.95,
    conservative: Annotated[
        str,
        typer.Option(metavar="fsd|icx|avar:LEVEL", help="What must not be under-estimated."),
    ] = "fsd",
    save: Annotated[
        Path | None, typer.Option(metavar="M.jsurr", help="Keep the model and the runs.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Bound the real system's risk, rank surrogates, and certify a conservative one.

    Example: jsurr fit runs.csv --problem problem.toml --measure avar:0.9 --save truss.jsurr
    """
    measures = measures or []
    with one_line_errors():
        start_jax()
        import numpy as np

        from jsurr.analysis.project import Project
        from jsurr.cli.risk_summary import risks_as_data, risks_as_text
        from jsurr.cli.summary import as_data, as_text
        from jsurr.io import archive
        from jsurr.io.runs_file import read_runs
        from jsurr.io.writing import check_destination
        from jsurr.models.polynomials import ResponseSurface
        from jsurr.numerics.checks import as_confidence
        from jsurr.risk.names import parse_measure

        runs, remarks = read_runs(path, problem, output or (), ignore or ())
        # Mistakes are named now, and not after the fits.
        as_confidence(confidence)
        for text in measures:
            parse_measure(text)
        if measures and runs.inputs is not None:
            runs.inputs.as_design(None)
        if save is not None:
            check_destination(save, sources=[path, problem])
        risks = {}
        with progress_bar() as update:
            studies = _studies(path, runs, conservative, update)
            if measures or save:
                update("Fitting and testing the model", 1.0)
                # Where the rows are the sample, a model only says where the failed runs lie.
                needed = problem or save or np.isnan(runs.y).any()
                project = Project.fit(runs, None if needed else ResponseSurface(0))
                if save is not None:
                    archive.save(save, project)
                risks = project.risk(measures, confidence) if measures else {}

    for each in remarks:
        remark(each)
    inputs = list(runs.input_names)
    if as_json:
        led = {name: {"risk": risks_as_data(measures, each)} for name, each in risks.items()}
        print_json({name: led.get(name, {}) | as_data(inputs, s) for name, s in studies.items()})
    else:
        texts = [risks_as_text(name, each) for name, each in risks.items()]
        print_text("\n\n\n".join(texts + [as_text(name, inputs, s) for name, s in studies.items()]))


def _studies(
    path: Path, runs: "NamedRuns", conservative: str, update: Callable[[str, float], None]
) -> dict[str, "Study"]:
    from jsurr.analysis.study import study
    from jsurr.risk.names import parse_criterion

    studies = {}
    for column, (name, tail) in enumerate(zip(runs.output_names, runs.tails, strict=True)):

        def progress(task: str, share: float, column: int = column, name: str = name) -> None:
            update(f"{name}: {task}", (column + share) / len(runs.tails))

        criterion = parse_criterion(conservative, tail)
        try:
            studies[name] = study(runs.x, runs.y[:, column], criterion, progress=progress)
        except JsurrError as error:
            raise JsurrError(f'{path}, column "{name}": {error}') from None
    return studies
