"""Auto on four UCI data sets, with every fifth row held out."""

import time
from pathlib import Path

import numpy as np

import jsurr as js
from bench.tables import print_header, print_row

FOLDER = Path(__file__).parents[2] / "shared" / "data" / "uci"
# The file, its output, and the RMSE of scikit-learn's Gaussian process on this split.
SETS = {
    "yacht": ("yacht_hydrodynamics.data", "y", 0.364),
    "energy, heating load": ("ENB2012_data.csv", "Y1", 0.431),
    "concrete": ("Concrete_Data.csv", (), 4.56),
    "airfoil": ("airfoil_self_noise.dat", "y", 1.356),
}


def split(name, folder=FOLDER):
    """The training runs and the tested ones."""
    file, output, _ = SETS[name]
    table = js.read_table(folder / file, output)
    x, y, tested = table.x, table.y[:, 0], np.arange(len(table.x)) % 5 == 4
    return (x[~tested], y[~tested]), (x[tested], y[tested])


def held_out_error(model, name, folder=FOLDER):
    training, (x, y) = split(name, folder)
    return float(np.sqrt(np.mean((js.fit(model, *training)(x) - y) ** 2)))


def main():
    js.enable_x64()
    print_header("data", "scikit-learn", "Auto", "ratio", "seconds, with compilation")
    for name, (*_, peer) in SETS.items():
        start = time.perf_counter()
        error = held_out_error(js.Auto(), name)
        seconds = time.perf_counter() - start
        print_row(name, peer, f"{error:.3g}", f"{error / peer:.2f}", f"{seconds:.0f}")


if __name__ == "__main__":
    main()
