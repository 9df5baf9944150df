"""``jsurr export``."""

from typing import Annotated

import typer

from jsurr.cli.options import AsJson, Out, SavedFile
from jsurr.cli.streams import print_json, print_text
from jsurr.cli.terminal import check_out, spinner, working


def command(
    saved: SavedFile,
    to: Annotated[str, typer.Option(metavar="python|c|formula", help="What to write.")] = "python",
    name: Annotated[str, typer.Option(help="The C function is NAME_predict.")] = "jsurr",
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Write the model as NumPy code, as C99, or as a polynomial's formula.

    \b
    Example: jsurr export truss.jsurr --to c --out truss.c
    """
    check_out(out, saved)
    with working() as js, spinner("Writing the code"):
        code = js.export(js.load(saved), to, name=name)
    if as_json:
        print_json({"to": to, "code": code}, out)
    else:
        print_text(code.removesuffix("\n"), out)
