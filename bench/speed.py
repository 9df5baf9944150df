"""Time jsurr and its peers on the same designs, each in a fresh process, and print a table."""

import argparse
import json
import resource
import subprocess
import sys
import time
import warnings
from functools import partial

import jax
import numpy as np

import jsurr as js
from bench.decisions import decision_operations
from bench.families import family_operations
from bench.operations import operations
from bench.tables import print_header, print_row

# A call is repeated until it has had this long, and its fastest time counts.
SECONDS_PER_DESIGN = 0.3


def timed(call):
    start = time.perf_counter()
    result = jax.block_until_ready(call())
    return result, time.perf_counter() - start


def measure(operation, contestant):
    """The first call, and the medians over the designs of the warm time and of each score."""
    first, times, scores = None, [], []
    for seed in range(operation.designs):
        design = operation.design(seed)
        call = partial(operation.contestants[contestant], design.x, design.y)
        if operation.predicted_points:
            predict = call()
            call = partial(predict, design.points)
        if first is None:
            _, first = timed(call)
        attempts = []
        while sum(attempts) < SECONDS_PER_DESIGN:
            result, seconds = timed(call)
            attempts.append(seconds)
        times.append(min(attempts))
        scores.append(operation.score(predict if operation.predicted_points else result, design))
    return {
        "first": first,
        "warm": np.median(times),
        "accuracy": {name: np.median([each[name] for each in scores]) for name in scores[0]},
        "peak": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


def in_fresh_process(operation, contestant):
    command = [sys.executable, "-m", "bench.speed", "--worker", operation.name, contestant]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def duration(seconds):
    return f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def print_rows(operation, results):
    title = operation.name
    for contestant, result in results.items():
        accuracy = ", ".join(f"{name} {value:.3g}" for name, value in result["accuracy"].items())
        ratio = result["warm"] / results["jsurr"]["warm"]
        ratio = "" if contestant.startswith("jsurr") else f"{ratio:,.{1 if ratio < 20 else 0}f}x"
        times = duration(result["warm"]), ratio, duration(result["first"])
        cells = [title, contestant, *times, f"{result['peak']:.0f}", accuracy]
        print_row(*cells)
        title = ""


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the operations whose names hold one of these")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    js.enable_x64()
    by_name = {
        operation.name: operation
        for operation in operations() + family_operations() + decision_operations()
    }
    if options.worker:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(by_name[options.worker[0]], options.worker[1])))
        return
    print_header("operation", "library", "warm", "over jsurr", "first call", "peak MB", "accuracy")
    for name, operation in by_name.items():
        if not options.only or any(word.lower() in name.lower() for word in options.only):
            results = {each: in_fresh_process(operation, each) for each in operation.contestants}
            print_rows(operation, results)


if __name__ == "__main__":
    main()
