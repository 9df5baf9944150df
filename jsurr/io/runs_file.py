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
        names, tails = (tuple(table.inputs), tuple(table.outputs)), ("upper",) * len(table.outputs)
        return NamedRuns(*names, tails, table.x, table.y, None), table.remarks

    found = read_problem(problem)
    # The problem's spelling of a name stands, whatever the letter case of the column.
    spelling = {name.casefold(): name for name in found.outputs} | {n: n for n in found.outputs}

    def spelt(name: str) -> str:
        return spelling.get(name) or spelling.get(name.casefold(), name)

    chosen = outputs or [name for name in found.outputs if name not in map(spelt, ignore)]
    table = read_table(path, chosen, ignore, inputs=found.inputs.names, spare=[*found.outputs])
    names = (found.inputs.names, tuple(map(spelt, table.outputs)))
    tails = tuple(found.outputs.get(name, "upper") for name in names[1])
    return NamedRuns(*names, tails, table.x, table.y, found.inputs), table.remarks
