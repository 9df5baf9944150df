"""What a project was asked, kept so that a reviewer can repeat it."""

import dataclasses
import itertools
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
    random_sample: bool = False  # the user said that the rows are one

    @property
    def groups(self) -> list[str]:
        """The columns that were named as groups, or "none"."""
        words = itertools.pairwise(shlex.split(self.command))
        return [name for option, name in words if option == "--group"]


def as_options(**options: Any) -> str:
    """A list repeats its option, True gives it alone, and None or False leaves it out."""
    words = []
    for name, given in options.items():
        option = "--" + name.replace("_", "-")
        for value in given if isinstance(given, list) else [given]:
            if value is True:
                words.append(option)
            elif value is not None and value is not False:
                words += [option, str(value)]
    return shlex.join(words)


def fit_command(table: Any, problem: Any, **options: Any) -> str:
    """Files go by their names alone, since a report travels and a folder's name is private."""
    name = Path(table).name if isinstance(table, str | os.PathLike) else "runs.csv"
    rest = as_options(problem=problem and Path(problem).name, **options)
    return f"jsurr fit {shlex.quote(name)} {rest}"
