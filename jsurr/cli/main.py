"""The ``jsurr`` command. JAX is imported only once a command runs, so that help is instant."""

import typer

from jsurr.cli import fit, optimize, risk, suggest

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("fit")(fit.command)
app.command("risk")(risk.command)
app.command("suggest")(suggest.command)
app.command("optimize")(optimize.command)


@app.callback()
def describe() -> None:
    """Cross-validated and conservative surrogates of expensive simulations."""
