"""The process behind the ``jsurr`` command."""

import io
import os
import sys

from jsurr.cli.interrupt import exit_on_interrupt


def main() -> None:
    exit_on_interrupt()
    # On Windows a redirected stream would have the local code page, which lacks most letters.
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    from jsurr.cli.main import app  # only now, so that Ctrl-C can end the imports too
    from jsurr.cli.streams import remark

    try:
        app(prog_name="jsurr")
    except OSError as error:  # such as help that is sent to a full disk
        remark(f"error: {error}.")
        os._exit(1)  # an ordinary exit would try the write again, with a traceback


if __name__ == "__main__":
    main()
