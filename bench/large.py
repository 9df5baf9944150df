"""Time and peak memory of conservative fits with 66 terms as the runs grow."""

import multiprocessing

import jax

import jsurr as js
from bench.tables import print_header, print_row
from bench.timing import duration, peak_megabytes, timed
from jsurr.problems import truss


def measure(criterion, runs):
    js.enable_x64()
    x = truss.inputs.sample(runs, key=jax.random.key(0))
    y, model = truss(x), js.Conservative(js.PCE(truss.inputs, 2), criterion)
    fit = jax.jit(js.fit).lower(model, x, y).compile()
    safe, seconds = timed(lambda: fit(model, x, y))
    assert js.certify(safe, x, y, criterion).holds
    return seconds, peak_megabytes()


def main():
    print_header("criterion", "10,000 runs", "100,000 runs", "growth", "peak MB")
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        for criterion in (js.FSD(), js.ICX(), js.AVaR(0.9)):
            (small, _), (large, peak) = (
                pool.apply(measure, (criterion, n)) for n in (10**4, 10**5)
            )
            growth = f"{large / small:.1f}x"
            print_row(criterion.label, duration(small), duration(large), growth, f"{peak:.0f}")


if __name__ == "__main__":
    main()
