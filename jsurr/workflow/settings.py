"""What a project was asked, kept so that a reviewer can repeat it."""

import dataclasses
import os
import shlex
from pathlib import Path
from typing import Any


@dataclasses.dataclass(frozen=True)
class Settings:
    measures: tuple[str, ...]
    confidence: float
    seed: int
    conservative: bool  # it was asked for, so it makes the predictions
    command: str
    version: str  # of jsurr


def as_options(**options: Any) -> str:
    """A list repeats its option, and None leaves it out."""
    lists = {name: each if isinstance(each, list) else [each] for name, each in options.items()}
    pairs = [(f"--{name}", str(v)) for name, each in lists.items() for v in each if v is not None]
    return shlex.join(word for pair in pairs for word in pair)


def fit_command(table: Any, problem: Any, **options: Any) -> str:
    """Files go by their names alone, since a report travels and a folder's name is private."""
    name = Path(table).name if isinstance(table, str | os.PathLike) else "runs.csv"
    rest = as_options(problem=problem and Path(problem).name, **options)
    return f"jsurr fit {shlex.quote(name)} {rest}"
