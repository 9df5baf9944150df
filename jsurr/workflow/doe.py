"""The first runs to make."""

from pathlib import Path

from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_count, seeded_key
from jsurr.errors import JsurrError
from jsurr.inputs.designs import latin_hypercube
from jsurr.inputs.discrete import combinations, whole_inputs, without_repeats
from jsurr.io.frames import Frame
from jsurr.io.named_runs import as_frame
from jsurr.io.problem_file import read_problem

MAX_POINTS = 10**6


def doe(problem: str | Path, n: int, *, seed: int = 0) -> Frame:
    """An optimised Latin hypercube of a problem file's inputs.

    Whole numbers repeat a point only if there are fewer than ``n``. ``attrs["remarks"]`` says so.
    """
    require_x64()
    if as_count("n", n, 1) > MAX_POINTS:
        raise JsurrError(f"n must be at most {MAX_POINTS:,}, not {n:,}.")
    found = read_problem(problem)
    x = latin_hypercube(found.inputs, n, key=seeded_key(seed))
    whole, count = whole_inputs(found.inputs), combinations(found.inputs)
    # A category's levels come as often as they are likely, which other points would upset.
    if whole.all() and n <= count:
        x = without_repeats(x, found.inputs)
    table = as_frame(x, found.inputs.names, found.levels, whole)
    repeats = f"The inputs have only {count:.0f} combinations, so some of the {n} runs repeat."
    table.attrs["remarks"] = [repeats] if n > count else []
    return table
