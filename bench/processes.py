"""The commands as whole processes on the truss example, with an empty cache and a warm one."""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.tables import print_row
from bench.timing import duration, publish, timed, times

EXAMPLE = Path(__file__).parents[1] / "examples" / "truss"
RUNS, PROBLEM = EXAMPLE / "runs.csv", EXAMPLE / "problem.toml"
SMT = f"""
import numpy as np
from smt.surrogate_models import KRG
runs = np.loadtxt({str(RUNS)!r}, delimiter=",", skiprows=1)
model = KRG(print_global=False)
model.set_training_values(runs[:, :-1], runs[:, -1])
model.train()
"""
# Each command's arguments, and the script that it is measured against.
COMMANDS = {
    "fit": ([RUNS, "--problem", PROBLEM, "--measure", "avar:0.9", "--save", "M.jsurr"], "SMT"),
    "predict": (["M.jsurr", RUNS], "import jax, pandas"),
    "risk": (["M.jsurr"], None),
    "suggest": (["M.jsurr"], None),
    "report": (["M.jsurr", "--report", "R.html"], None),
    "export": (["M.jsurr", "--to", "c"], None),
    "doe": ([PROBLEM, "-n", "80"], None),
    "--help": ([], None),
}
SCRIPTS = {"SMT": SMT, "import jax, pandas": "import jax, pandas"}


def seconds(folder, cache, *arguments):
    settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(folder / cache)}
    command = [sys.executable, *map(str, arguments)]
    options = {"cwd": folder, "env": settings, "capture_output": True, "check": True}
    return timed(lambda: subprocess.run(command, **options).returncode)[1]


def main(folder):
    found, rows = {}, []
    for name, (arguments, script) in COMMANDS.items():
        command, tries = ("-m", "jsurr", name, *arguments), range(3 if script else 1)
        own = {"cold": [], "warm": [], "peer": []}
        for attempt in tries:
            for kind in ("cold", "warm"):
                own[kind].append(seconds(folder, f"{name}{attempt}", *command))
            own["peer"].append(script and seconds(folder, "none", "-c", SCRIPTS[script]))
        cold, warm, peer = (each[0] and statistics.median(each) for each in own.values())
        beside = [script, duration(peer), times(cold / peer), times(warm / peer)] if script else []
        rows.append([f"`{name}`", duration(cold), duration(warm), *(beside or [""] * 4)])
        found[name] = own
        print_row(*rows[-1])
    header = (
        "command",
        "empty cache",
        "warm cache",
        "beside",
        "its time",
        "empty over it",
        "warm over it",
    )
    publish("processes", found, header, rows)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
