"""What every command shares: errors in one line, progress, and JAX's set-up."""

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

import jsurr
from jsurr.cli.streams import fail, printable, remark
from jsurr.errors import JsurrError

if TYPE_CHECKING:
    from jsurr.workflow.project import Project


def check_out(out: Path | None, *sources: Path | None) -> None:
    """Before the work starts: a file to write is writable, and is none that the command uses."""
    from jsurr.io.writing import check_destination

    if out is not None:
        with _errors_in_one_line():
            check_destination(out, sources)


@contextlib.contextmanager
def _errors_in_one_line() -> Iterator[None]:
    try:
        yield
    except JsurrError as error:
        fail(str(error))


@contextlib.contextmanager
def working() -> Iterator[Any]:
    """Yields jsurr, with JAX set up. A user's mistake ends the command, with one line."""
    start_jax()
    with _errors_in_one_line():
        yield jsurr


@contextlib.contextmanager
def opened(saved: Path, task: str) -> Iterator["Project"]:
    with working(), spinner(task):
        from jsurr.workflow.project import Project
        from jsurr.workflow.storage import load

        yield load(saved, Project)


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
