"""Auto's error beside the best peer's, and how honest cross-validation and intervals are."""

import argparse

import jax
import numpy as np

import jsurr as js
from bench import uq_problems as uq
from bench.tables import print_header, print_row

PEERS = ("SMT", "scikit-learn", "OpenTURNS")
DESIGNS = 5
# Auto fits some problems to rounding. A ratio below this counts as this in the geometric means.
LEAST_RATIO = 0.1


def measure(name, runs_per_input):
    """Medians over the designs."""
    auto, rows = js.Auto(uq.inputs(name)), []
    for seed in range(DESIGNS):
        x, y, points, truth = uq.design(name, runs_per_input, seed)
        row = {peer: uq.peer_error(peer, name, runs_per_input, seed) for peer in PEERS}
        for label, model in (("Auto", auto), ("Kriging", js.Kriging())):
            surrogate = js.fit(model, x, y)
            row[label] = uq.relative_error(surrogate(points), truth)
            reported = float(js.cross_validate(model, x, y).rmse) / truth.std()
            row[f"{label} CV"] = reported / row[label]
        reach = 1.96 * np.sqrt(surrogate.variance(points))
        rows.append(row | {"coverage": np.mean(np.abs(surrogate(points) - truth) <= reach)})
    jax.clear_caches()
    result = {key: np.median([row[key] for row in rows]) for key in rows[0]}
    result["peer"] = min(PEERS, key=result.get)
    return result | {"ratio": result["Auto"] / result[result["peer"]], "designs": rows}


def summary(title, results):
    ratios = np.array([each["ratio"] for each in results])
    means = [np.exp(np.mean(np.log(np.maximum(ratios, least)))) for least in (LEAST_RATIO, 0)]
    cells = [title, *(f"{value:.2f}" for value in (*means, ratios.max()))]
    for key in ("Auto CV", "Kriging CV"):
        median = np.median([row[key] for each in results for row in each["designs"]])
        within = sum(0.8 <= each[key] <= 1.3 for each in results)
        cells.append(f"{median:.2f} ({within} of {len(results)})")
    return [*cells, f"{np.median([each['coverage'] for each in results]):.1%}"]


def main():
    halves = {"tuning": uq.TUNING, "set-aside": uq.SET_ASIDE}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=halves)
    only = parser.parse_args().half
    js.enable_x64()
    honesty, summaries = ("Auto CV/true", "Kriging CV/true", "Kriging coverage"), []
    print_header("problem", "runs", "best peer", "its error", "Auto", "ratio", *honesty)
    for half in [only] if only else halves:
        results = {size: [] for size in uq.RUNS_PER_INPUT}
        for name in halves[half]:
            for size, collected in results.items():
                collected.append(each := measure(name, size))
                runs = size * uq.function(name).input_dimension
                errors = (f"{each[key]:.2g}" for key in (each["peer"], "Auto", "ratio"))
                checks = (f"{each[key]:.2f}" for key in ("Auto CV", "Kriging CV", "coverage"))
                print_row(name, runs, each["peer"], *errors, *checks)
        summaries += [summary(f"{half}, {size} runs an input", results[size]) for size in results]
    print_header("problems", "geometric mean", "with no floor", "worst", *honesty)
    for cells in summaries:
        print_row(*cells)


if __name__ == "__main__":
    main()
