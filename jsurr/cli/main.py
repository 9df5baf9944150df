"""The ``jsurr`` command. JAX is imported only once a command runs, so that help is instant."""

import typer

from jsurr.cli import doe, export, fit, optimize, predict, report, risk, suggest

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for module in (doe, fit, predict, risk, suggest, optimize, report, export):
    app.command(module.__name__.rpartition(".")[2])(module.command)


@app.callback()
def describe() -> None:
    """Cross-validated and conservative surrogates of expensive simulations.

    \b
    Example: jsurr fit runs.csv --save model.jsurr --report report.html
    """
