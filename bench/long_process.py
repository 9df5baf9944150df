"""One process that predicts for 5,000 numbers of points and fits 100 shapes, clearing nothing.

Run it on Linux, as ``bench/run long_process``. Add ``cache`` to keep programs on disk too.
"""

import resource
import sys
import tempfile
from pathlib import Path

import jax.numpy as jnp
import numpy as np
import pandas as pd

import jsurr as js
from jsurr.testing import count_compilations

BATCH_SIZES, SHAPES, MOST_GIGABYTES = 5000, 100, 2.0
RANDOM = np.random.default_rng(0)


def memory_maps():
    return Path("/proc/self/maps").read_text().count("\n")


def peak_gigabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9


def runs(count, dimension):
    x = RANDOM.random((count, dimension))
    return x, np.sin(3 * x[:, 0]) + x.sum(axis=1) ** 2


def predictions():
    """Each number of points goes to a surrogate, and to one of the other calls in turn."""
    x, y = runs(60, 3)
    process = js.fit(js.Kriging(), x, y)
    tested = js.fit(js.WithIntervals(js.ResponseSurface(2)), x, y)
    project = js.Project.fit(pd.DataFrame(x, columns=list("abc")).assign(y=y), model="quadratic")

    def as_table(points):
        return project.predict(pd.DataFrame(points, columns=list("abc")))

    others = [process.variance, tested.interval, project, as_table]
    for count in range(1, BATCH_SIZES + 1):
        points = RANDOM.random((count, 3))
        process(points)
        others[count % len(others)](points)
        yield


def fits():
    """No two share a program: each has its own number of inputs and runs, or its own function."""
    for shape in range(SHAPES):
        x, y = runs((50, 64, 80, 100, 128)[shape // 20], 1 + shape // 4 % 5)
        power = 1 + shape / SHAPES
        law = js.Parametric(lambda p, x, power=power: p[0] + p[1] * jnp.sum(x) ** power, [0.0, 1.0])
        model = (js.Kriging(), js.ResponseSurface(2), js.RBF(), law)[shape % 4]
        js.fit(model, x, y)(x)
        yield


def main():
    print("| work | programs compiled | most memory maps | peak memory, GB |\n|---|---|---|---|")
    tasks = {f"{BATCH_SIZES:,} numbers of points": predictions, f"then {SHAPES} shapes": fits}
    for name, steps in tasks.items():
        with count_compilations() as compilations:
            maps = max(memory_maps() for _ in steps())
        print(f"| {name} | {len(compilations)} | {maps:,} | {peak_gigabytes():.2f} |", flush=True)
    assert peak_gigabytes() < MOST_GIGABYTES


if __name__ == "__main__":
    js.enable_x64()
    with tempfile.TemporaryDirectory() as folder:
        if "cache" in sys.argv:
            js.enable_cache(folder)
        main()
