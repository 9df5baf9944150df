"""``jsurr risk``."""

from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Confidence, Measures, SavedFile, Seed
from jsurr.cli.terminal import one_line_errors, print_json, print_text, remark, start_jax


def command(
    saved: SavedFile,
    measures: Measures = None,
    at: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="A design variable's value; repeat for each."),
    ] = None,
    confidence: Confidence = 0.95,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Estimate the real system's risk, and bound it. The default measure is avar:0.9.

    Example: jsurr risk truss.jsurr --measure avar:0.9 --measure pof:0.1
    """
    measures = measures or ["avar:0.9"]
    with one_line_errors():
        start_jax()
        import jax

        from jsurr.cli.risk_summary import risks_as_data, risks_as_text
        from jsurr.io.archive import load_project

        design = {name: value for name, _, value in (each.rpartition("=") for each in at or ())}
        key = jax.random.key(seed)
        risks = load_project(saved).risk(measures, confidence, design=design, key=key)

    if as_json:
        if (first := next(iter(risks.values()))[0]).from_rows:
            remark(first.scope)
        print_json({name: risks_as_data(measures, each) for name, each in risks.items()})
    else:
        print_text("\n\n\n".join(risks_as_text(name, each) for name, each in risks.items()))
