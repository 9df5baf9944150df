"""Every public table through ``fit``, ``predict`` and ``report``, as whole processes."""

import io
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from bench.tables import print_header, print_row
from bench.uci import FOLDER


def jsurr(*arguments):
    start = time.perf_counter()
    command = [sys.executable, "-m", "jsurr", *map(str, arguments)]
    output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return output, f"{time.perf_counter() - start:.0f}"


def main(folder):
    print_header("file", "runs", "Auto's error over std", "fit, s", "predict, s", "report, s")
    energy = []
    for path in [*sorted(FOLDER.parent.glob("dakota/*.dat")), *sorted(FOLDER.iterdir())]:
        saved = folder / f"{path.name}.jsurr"
        fitted, fit_time = jsurr("fit", path, "--save", saved, "--json")
        [(name, found)] = json.loads(fitted).items()
        predicted, predict_time = jsurr("predict", saved, path)
        table = pd.read_csv(io.StringIO(predicted))
        assert len(table) == found["runs"]
        assert not table.extrapolates.any()
        _, report_time = jsurr("report", saved, "--report", saved.with_suffix(".html"))
        error = f"{found['model']['rmse'] / found['std']:.2%}"
        print_row(path.name, found["runs"], error, fit_time, predict_time, report_time)
        if path.name.startswith("ENB"):
            energy.append(table[name] / found["std"])
    gaps = [f"{np.abs(each - energy[0]).max():.1e}" for each in energy[1:]]
    print("\nThe workbook and the semicolon file differ from the energy CSV by", *gaps, "of std.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch))
