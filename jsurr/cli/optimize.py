"""``jsurr optimize``."""

from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Confidence, SavedFile, Seed
from jsurr.cli.terminal import one_line_errors, print_json, print_text, start_jax, wrap

INFEASIBLE_STATUS = 3


def command(
    saved: SavedFile,
    minimize: Annotated[
        str, typer.Option(metavar="OUTPUT[:MEASURE]", help="The cost. A name alone is its mean.")
    ],
    subject_to: Annotated[
        list[str] | None,
        typer.Option(metavar="OUTPUT:MEASURE<=LIMIT", help="In quotes; repeat for more."),
    ] = None,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Choose the design variables. The exit status is 3 if no design meets the limits.

    Example: jsurr optimize beam.jsurr --minimize area --subject-to "stress:avar:0.9<=40000"
    """
    limits = subject_to or []
    with one_line_errors():
        start_jax()
        import jax

        from jsurr.cli.risk_summary import risk_as_text, risks_as_data
        from jsurr.io.archive import load_project

        best = load_project(saved).optimize(minimize, limits, confidence, key=jax.random.key(seed))

    if as_json:
        verdict = {"feasible": best.feasible, "reason": best.reason, "design": best.design}
        figures = {"nearest": best.nearest, "cost": best.cost}
        print_json(verdict | figures | {"limits": risks_as_data(limits, best.risks)})
    else:
        lines = ["Best design" if best.feasible else wrap(f"NOT FEASIBLE. {best.reason}")]
        lines += [f"  {name} = {value:.6g}" for name, value in best.nearest.items()]
        lines += ["", f"{minimize}: estimate {best.cost:.5g}"]
        for number, (text, risk) in enumerate(zip(limits, best.risks, strict=True), 1):
            lines += [f"Limit {number}, {text}", risk_as_text(risk)]
        print_text("\n".join(lines))
    if not best.feasible:
        raise typer.Exit(INFEASIBLE_STATUS)
