"""A table of runs, read together with its problem file."""

from collections.abc import Sequence
from pathlib import Path

from jsurr.analysis.project import NamedRuns
from jsurr.io.problem_file import read_problem
from jsurr.io.table import read_table


def read_runs(
    path: str | Path,
    problem: str | Path | None = None,
    outputs: Sequence[str] = (),
    ignore: Sequence[str] = (),
) -> tuple[NamedRuns, list[str]]:
    """The runs, with their columns in the problem's order, and remarks on what was decided."""
    if problem is None:
        table = read_table(path, outputs, ignore)
        inputs, tails = None, {}
    else:
        found = read_problem(problem)
        ignored = {name.casefold() for name in ignore}
        chosen = outputs or [name for name in found.outputs if name.casefold() not in ignored]
        table = read_table(path, chosen, ignore, inputs=found.inputs.names, spare=[*found.outputs])
        inputs, tails = found.inputs, {name.casefold(): t for name, t in found.outputs.items()}
    bad = tuple(tails.get(name.casefold(), "upper") for name in table.outputs)
    runs = NamedRuns(tuple(table.inputs), tuple(table.outputs), bad, table.x, table.y, inputs)
    return runs, table.remarks
