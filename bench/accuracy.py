"""Auto's error beside the best peer's, and how honest cross-validation and intervals are."""

import argparse
import itertools

import jax
import numpy as np

import jsurr as js
from bench import uq_problems as uq
from bench.tables import print_header, print_row

HALVES = {"tuning": uq.TUNING, "set-aside": uq.SET_ASIDE}
PEERS = ("SMT", "Gaussian process", "OpenTURNS")
SEEDS = range(5)
# Auto fits some problems to rounding. A ratio below this counts as this in the geometric means.
LEAST_RATIO = 0.1
COVERAGES = ("Auto coverage", "Kriging coverage")
CROSS_VALIDATIONS = ("Auto CV/true", "Kriging CV/true")


def best_peer(name, kind, runs_per_input):
    """The name of the one with the least median error, and that error."""
    medians = {
        peer: np.median([uq.peer_error(peer, name, kind, runs_per_input, seed) for seed in SEEDS])
        for peer in PEERS
    }
    return min(medians.items(), key=lambda pair: pair[1])


def measure_design(name, design, cross_validate):
    x, y, points, truth = design
    row = {}
    for label, model in (("Auto", js.Auto(uq.inputs(name))), ("Kriging", js.Kriging())):
        surrogate = js.fit(model, x, y)
        predictions, reach = surrogate(points), 1.96 * np.sqrt(surrogate.variance(points))
        row[label] = uq.relative_error(predictions, truth)
        row[f"{label} coverage"] = np.mean(np.abs(predictions - truth) <= reach)
        if cross_validate:
            reported = float(js.cross_validate(model, x, y).rmse) / truth.std()
            row[f"{label} CV/true"] = reported / row[label]
    return row


def measure(name, kind, runs_per_input, cross_validate):
    """Medians over the designs."""
    designs = [uq.design(name, kind, runs_per_input, seed) for seed in SEEDS]
    rows = [measure_design(name, design, cross_validate) for design in designs]
    jax.clear_caches()
    result = {key: np.median([row[key] for row in rows]) for key in rows[0]}
    result["peer"], result["its error"] = best_peer(name, kind, runs_per_input)
    return result | {"ratio": result["Auto"] / result["its error"], "designs": rows}


def summary(results, cross_validate):
    ratios = np.array([each["ratio"] for each in results])
    means = [np.exp(np.mean(np.log(np.maximum(ratios, least)))) for least in (LEAST_RATIO, 0)]
    cells = [f"{value:.2f}" for value in (*means, ratios.max())]
    cells += [f"{np.median([each[key] for each in results]):.1%}" for key in COVERAGES]
    for key in CROSS_VALIDATIONS if cross_validate else ():
        median = np.median([row[key] for each in results for row in each["designs"]])
        within = sum(0.8 <= each[key] <= 1.3 for each in results)
        cells.append(f"{median:.2f} ({within} of {len(results)})")
    return cells


def print_accuracy(halves, kind, cross_validate):
    honesty = COVERAGES + CROSS_VALIDATIONS if cross_validate else COVERAGES
    results = {}
    print_header("problem", "runs", "best peer", "its error", "Auto", "ratio", *honesty)
    for half in halves:
        for name, size in itertools.product(HALVES[half], uq.RUNS_PER_INPUT):
            result = measure(name, kind, size, cross_validate)
            results.setdefault(f"{half}, {size} runs an input", []).append(result)
            runs = size * uq.function(name).input_dimension
            errors = (f"{result[key]:.2g}" for key in ("its error", "Auto", "ratio"))
            checks = (f"{result[key]:.2f}" for key in honesty)
            print_row(name, runs, result["peer"], *errors, *checks)
    print_header("problems", "geometric mean", "with no floor", "worst", *honesty)
    for title, group in results.items():
        print_row(title, *summary(group, cross_validate))


def print_peers(halves, kind):
    print_header("problem", "runs", "best peer", "its error")
    for half in halves:
        for name, size in itertools.product(HALVES[half], uq.RUNS_PER_INPUT):
            peer, error = best_peer(name, kind, size)
            print_row(name, size * uq.function(name).input_dimension, peer, f"{error:.2g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES)
    parser.add_argument("--design", choices=uq.DESIGN_KINDS, default="latin")
    parser.add_argument(
        "--cross-validate", action="store_true", help="add leave-one-out errors, which are slow"
    )
    parser.add_argument("--peers", action="store_true", help="fit the peers, and not Auto")
    options = parser.parse_args()
    halves = [options.half] if options.half else HALVES
    js.enable_x64()
    if options.peers:
        print_peers(halves, options.design)
    else:
        print_accuracy(halves, options.design, options.cross_validate)


if __name__ == "__main__":
    main()
