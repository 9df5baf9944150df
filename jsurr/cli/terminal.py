"""What every command shares: errors in one line, progress, and JAX's set-up."""

import contextlib
import json
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

import jsurr
from jsurr.errors import JsurrError

if TYPE_CHECKING:
    import pandas as pd

    from jsurr.workflow.project import Project

_CONTROLS = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Column names come from files, and must not steer the terminal."""
    return _CONTROLS.sub("?", text)


def print_text(text: Any) -> None:
    typer.echo(printable(text))


def print_json(data: Any) -> None:
    typer.echo(json.dumps(data, indent=2, allow_nan=False))


def print_table(table: "pd.DataFrame", as_json: bool) -> None:
    from jsurr.io.writing import as_csv

    if as_json:
        print_json(table.astype(object).where(table.notna(), None).to_dict("records"))
    else:
        print_text(as_csv(table).removesuffix("\n"))


def remark(*texts: str) -> None:
    for text in texts:
        typer.echo(printable(text), err=True)


@contextlib.contextmanager
def working() -> Iterator[Any]:
    """Yields jsurr, with JAX set up. A user's mistake ends the command, with one line."""
    start_jax()
    try:
        yield jsurr
    except JsurrError as error:
        remark(f"error: {error}")
        raise typer.Exit(1) from None


@contextlib.contextmanager
def opened(saved: Path, task: str) -> Iterator["Project"]:
    with working(), spinner(task):
        from jsurr.workflow.storage import load_project

        yield load_project(saved)


def spinner(task: str) -> contextlib.AbstractContextManager:
    """For work that is one step. It shows only in a terminal."""
    console = Console(stderr=True)
    return console.status(task) if console.is_terminal else contextlib.nullcontext()


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function of the task in hand and the share done. A log gets one line a task."""
    console = Console(stderr=True)
    task_column = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), task_column)
    bar = Progress(*columns, console=console, transient=True)
    with bar if console.is_terminal else contextlib.nullcontext():
        identifier, logged = bar.add_task("", total=1.0), set()

        def update(task: str, share: float) -> None:
            task = printable(task)
            if not console.is_terminal and task not in logged:
                logged.add(task)
                remark(f"{share:4.0%} {task}")
            bar.update(identifier, description=task, completed=share)

        yield update


def start_jax() -> None:
    jsurr.enable_x64()
    jsurr.enable_cache()
