"""What every command shares: errors in one line, progress, and JAX's set-up."""

import contextlib
import json
import os
import textwrap
from collections.abc import Callable, Iterator

import platformdirs
import typer
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

from jsurr.errors import JsurrError

WIDTH = 88


def printable(text: str) -> str:
    """Column names come from files, and must not steer the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else "?" for each in text)


def wrap(text: str, indent: str = "", hanging: str | None = None) -> str:
    return textwrap.fill(
        text,
        WIDTH,
        break_on_hyphens=False,
        initial_indent=indent,
        subsequent_indent=hanging or indent,
    )


def print_text(text: str) -> None:
    typer.echo(printable(text))


def print_json(data: object) -> None:
    typer.echo(json.dumps(data, indent=2, allow_nan=False))


def remark(text: str) -> None:
    typer.echo(printable(text), err=True)


@contextlib.contextmanager
def one_line_errors() -> Iterator[None]:
    try:
        yield
    except JsurrError as error:
        remark(f"error: {error}")
        raise typer.Exit(1) from None


@contextlib.contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    """Yields a function of the task in hand and the share done. A log gets one line a task."""
    console = Console(stderr=True)
    task_column = TextColumn("{task.description}", markup=False)
    columns = (BarColumn(), TaskProgressColumn(), TimeElapsedColumn(), task_column)
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        identifier = bar.add_task("", total=1.0)

        def update(task: str, share: float) -> None:
            task = printable(task)
            if not console.is_terminal and task != bar.tasks[0].description:
                remark(f"{share:4.0%} {task}")
            bar.update(identifier, description=task, completed=share)

        yield update


def start_jax() -> None:
    """64-bit floats, and compiled programs kept in the user's cache folder for the next run."""
    import jax

    from jsurr.numerics.precision import enable_x64

    enable_x64()
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        jax.config.update("jax_compilation_cache_dir", platformdirs.user_cache_dir("jsurr"))
    jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
