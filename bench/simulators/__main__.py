"""Auto beside its peers on the outputs of real simulators. First run `bench/run simulate`."""

import argparse
import itertools
from typing import NamedTuple

import jax
import numpy as np

import jsurr as js
from bench.simulators.peer_errors import best_peer
from bench.simulators.yardstick import PARTS, SEEDS, SIZES, Output, outputs
from bench.tables import print_header, print_row

INTERVAL_LEVEL = 0.9


class Accuracy(NamedTuple):
    output: Output
    runs: int
    ratio: float
    coverage: float


def cases(chosen, sizes):
    """Each output at each size. Compiled programs are dropped once their shape is done with."""
    for runs in sizes:
        for _, alike in itertools.groupby(chosen, key=lambda output: output.x.shape[1]):
            yield from ((output, runs) for output in alike)
            jax.clear_caches()


def error_and_coverage(output, runs, seed):
    x, y, points, truth = output.design(runs, seed)
    surrogate = js.fit(js.Auto(output.inputs), x, y)
    predictions = np.asarray(surrogate(points))
    reach = 1.96 * np.sqrt(surrogate.variance(points))
    return output.error(predictions, truth), np.mean(np.abs(predictions - truth) <= reach)


def least_coverage_and_width(output, runs, seed):
    """The coverage is that of the worst fifth of the test points, in order of their predictions."""
    x, y, points, truth = output.design(runs, seed)
    surrogate = js.fit(js.WithIntervals(js.Auto(output.inputs)), x, y)
    lower, upper = map(np.asarray, surrogate.interval(points, INTERVAL_LEVEL))
    covered = (lower <= truth) & (truth <= upper)
    fifths = np.array_split(covered[np.argsort(np.asarray(surrogate(points)), kind="stable")], 5)
    return min(fifth.mean() for fifth in fifths), np.mean(upper - lower) / output.std


def median_over_designs(measure, output, runs):
    return np.median([measure(output, runs, seed) for seed in SEEDS], axis=0)


def geometric_mean(values):
    return np.exp(np.mean(np.log(values)))


def print_accuracy(chosen, sizes):
    results = []
    print_header(
        "output", "limit", "runs", "best peer", "its error", "Auto's error", "ratio", "coverage"
    )
    for output, runs in cases(chosen, sizes):
        peer, theirs = best_peer(output, runs)
        ours, coverage = median_over_designs(error_and_coverage, output, runs)
        results.append(Accuracy(output, runs, ours / theirs, coverage))
        figures = f"{theirs:.3g}", f"{ours:.3g}", f"{ours / theirs:.2f}", f"{coverage:.1%}"
        print_row(output.name, output.limit or "", runs, peer, *figures)

    groups = {
        "all": results,
        "with a floor or ceiling": [each for each in results if each.output.limit],
        "public Monte Carlo": [each for each in results if each.output.source == "monte_carlo"],
    }
    print_header("outputs", "runs", "count", "geometric mean", "worst", "median coverage")
    for (title, group), runs in itertools.product(groups.items(), sizes):
        if members := [each for each in group if each.runs == runs]:
            ratios = [each.ratio for each in members]
            coverage = np.median([each.coverage for each in members])
            figures = f"{geometric_mean(ratios):.2f}", f"{max(ratios):.2f}", f"{coverage:.1%}"
            print_row(title, runs, len(members), *figures)


def print_intervals(chosen, sizes):
    results = {runs: [] for runs in sizes}
    print_header("output", "runs", "coverage of the worst fifth", "mean width / std")
    for output, runs in cases(chosen, sizes):
        coverage, width = median_over_designs(least_coverage_and_width, output, runs)
        results[runs].append((coverage, width))
        print_row(output.name, runs, f"{coverage:.1%}", f"{width:.3g}")

    print_header("runs", "median coverage of the worst fifth", "least", "geometric mean width")
    for runs, pairs in results.items():
        coverages, widths = np.transpose(pairs)
        figures = f"{np.median(coverages):.1%}", f"{coverages.min():.1%}"
        print_row(runs, *figures, f"{geometric_mean(widths):.3g}")


def print_peers(chosen, sizes):
    print_header("output", "limit", "runs", "best peer", "its error")
    for runs, output in itertools.product(sizes, chosen):
        peer, error = best_peer(output, runs)
        print_row(output.name, output.limit or "", runs, peer, f"{error:.3g}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--part", choices=PARTS, default="tuning")
    parser.add_argument("--only", nargs="+", metavar="NAME", help="these tables alone")
    parser.add_argument("--runs", nargs="+", type=int, default=SIZES)
    instead = parser.add_mutually_exclusive_group()
    instead.add_argument("--intervals", action="store_true", help="measure 90 %% intervals instead")
    instead.add_argument("--peers", action="store_true", help="fit the peers, and not Auto")
    options = parser.parse_args()
    js.enable_x64()
    chosen = outputs(options.part, options.only)
    if options.peers:
        print_peers(chosen, options.runs)
    elif options.intervals:
        print_intervals(chosen, options.runs)
    else:
        print_accuracy(chosen, options.runs)


if __name__ == "__main__":
    main()
