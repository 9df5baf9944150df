"""``jsurr fit``."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jsurr.cli.options import AsJson, Measures, Sheet
from jsurr.cli.streams import print_json, print_text, remark
from jsurr.cli.terminal import check_out, progress_bar, working


def _names(text: str, *flags: str) -> Any:
    return typer.Option(*flags, metavar="NAME", help=f"{text}; repeat for more.")


def command(
    path: Annotated[Path, typer.Argument(metavar="RUNS", help="A table with a row for each run.")],
    problem: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The inputs' distributions, in TOML.")
    ] = None,
    output: Annotated[list[str] | None, _names("An output, instead of the last column")] = None,
    ignore: Annotated[list[str] | None, _names("A column to leave out")] = None,
    inputs: Annotated[
        list[str] | None, _names("A column that is an input, however it looks", "--input")
    ] = None,
    failed: Annotated[
        list[str] | None,
        typer.Option(metavar="VALUE", help="What marks a failed run, such as -999; or none."),
    ] = None,
    category: Annotated[list[str] | None, _names("A column whose numbers are codes")] = None,
    lower: Annotated[list[str] | None, _names("An output whose small values are bad")] = None,
    group: Annotated[
        list[str] | None, _names("A column that tells families of runs apart, or none")
    ] = None,
    random_sample: Annotated[
        bool, typer.Option("--random-sample", help="The rows are one, however they look.")
    ] = False,
    sheet: Sheet = None,
    measures: Measures = None,
    confidence: Annotated[float, typer.Option(help="The chance that each bound holds.")] = 0.95,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="Fit only this: auto, kriging, rbf, pce, linear, quadratic or cubic.",
        ),
    ] = None,
    conservative: Annotated[
        str | None,
        typer.Option(
            metavar="fsd|icx|avar:LEVEL",
            help="Predict with a fit that does not under-estimate this.",
        ),
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="M.jsurr", help="Keep the model and the runs.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="R.html", help="Write a report.")] = None,
    seed: Annotated[int, typer.Option(help="Of the random numbers.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Fit and rank surrogates, and bound the real system's risk.

    \b
    Example: jsurr fit runs.csv --problem problem.toml --measure avar:0.9 --save truss.jsurr
    """
    check_out(save, path, problem)
    check_out(report, path, problem, save)
    with working() as js, progress_bar() as update:
        project = js.Project.fit(
            path,
            problem,
            outputs=output or (),
            ignore=ignore or (),
            inputs=inputs or (),
            failed=failed or (),
            categories=category or (),
            lower=lower or (),
            groups=group or (),
            random_sample=random_sample,
            sheet=sheet,
            model=model,
            conservative=conservative,
            measures=measures or (),
            confidence=confidence,
            seed=seed,
            progress=lambda task, share: update(task, 0.9 * share),
        )
        if save is not None:
            js.save(save, project)
        result = project.as_dict() if as_json else str(project)
        if report is not None:
            js.write_report(report, project, progress=lambda task, s: update(task, 0.9 + s / 10))

    remark(*project.runs.remarks)
    (print_json if as_json else print_text)(result)
