"""Time jsurr and its peers on the same designs, each in a fresh process."""

import argparse
import json
import subprocess
import sys
import warnings
from functools import partial

import numpy as np

import jsurr as js
from bench.decisions import decision_operations
from bench.families import family_operations
from bench.operations import operations
from bench.tables import print_header, print_row
from bench.timing import RESULTS, duration, peak_megabytes, publish, timed, times

# A call is repeated until it has had this long, and its fastest time counts.
SECONDS_PER_DESIGN = 0.2
# A peer gets no more designs after this long. If its first call takes this long, that one counts.
PEER_SECONDS = 10
# A peer is as accurate if its error is within this many times jsurr's.
AS_ACCURATE = 1.5
QUICK = ("exponential, 100", "degree 1, 100", "weight, 100 runs", "Kriging, predict", "out, 50")
HEADER = ("operation", "warm", "in jit", "first call", "MB", "accuracy")
HEADER += ("peer", "its time", "its MB", "its accuracy", "ratio")


def measure(operation, contestant):
    """The first call, and each design's warm time and scores."""
    first, warm, scores, ours = None, [], [], contestant.startswith("jsurr")
    for seed in range(operation.designs):
        design, attempts, result = operation.design(seed), [], None
        call = partial(operation.contestants[contestant], design.x, design.y)
        if operation.predicted_points:
            predict = call()
            call = partial(predict, design.points)
        if first is None:
            result, first = timed(call)
            attempts = [first] if first > PEER_SECONDS and not ours else []
        while sum(attempts) < SECONDS_PER_DESIGN:
            result, seconds = timed(call)
            attempts.append(seconds)
        warm.append(min(attempts))
        scores.append(operation.score(predict if operation.predicted_points else result, design))
        if sum(warm) > PEER_SECONDS / 2 and not ours:
            break
    return {"first": first, "warm": warm, "scores": scores, "peak": peak_megabytes()}


def in_fresh_process(operation, contestant):
    command = [sys.executable, "-m", "bench.speed", "--worker", operation.name, contestant]
    output = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    return json.loads(output.splitlines()[-1])


def accuracy(result):
    medians = {
        key: np.median([each[key] for each in result["scores"]]) for key in result["scores"][0]
    }
    (_, error), *others = medians.items()
    return f"{error:.2g}" + "".join(f", violation {value:.2g}" for _, value in others if value)


def row(name, results):
    """Beside the fastest peer that is as accurate; or if none is, the most accurate."""
    ours = results["jsurr"]

    def over_ours(values, own):
        return np.median(values) / np.median(own[: len(values)])

    def error(peer):
        return over_ours(
            *([next(iter(s.values())) for s in r["scores"]] for r in (results[peer], ours))
        )

    def ratio(peer):
        return over_ours(results[peer]["warm"], ours["warm"])

    in_jit = (
        duration(np.median(results["jsurr in jit"]["warm"])) if "jsurr in jit" in results else ""
    )
    own = [
        duration(np.median(ours["warm"])),
        in_jit,
        duration(ours["first"]),
        f"{ours['peak']:.0f}",
    ]
    if not (peers := [each for each in results if not each.startswith("jsurr")]):
        return [name, *own, accuracy(ours), "none", "", "", "", ""]
    rivals = [peer for peer in peers if error(peer) <= AS_ACCURATE]
    peer = min(rivals, key=ratio) if rivals else min(peers, key=error)
    theirs = results[peer]
    figures = [duration(np.median(theirs["warm"])), f"{theirs['peak']:.0f}", accuracy(theirs)]
    return [name, *own, accuracy(ours), peer, *figures, times(ratio(peer)) + " †" * (not rivals)]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("only", nargs="*", help="run the operations whose names hold one of these")
    parser.add_argument("--quick", action="store_true", help="a few operations; write no file")
    parser.add_argument("--worker", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    js.enable_x64()
    every = {each.name: each for each in operations() + family_operations() + decision_operations()}
    if options.worker:
        warnings.simplefilter("ignore")
        print(json.dumps(measure(every[options.worker[0]], options.worker[1])))
        return
    words, path = QUICK if options.quick else options.only or [""], RESULTS / "speed.json"
    found = json.loads(path.read_text()) if path.exists() else {}
    print_header(*HEADER)
    for name, operation in every.items():
        if any(word.lower() in name.lower() for word in words):
            found[name] = {
                each: in_fresh_process(operation, each) for each in operation.contestants
            }
            print_row(*row(name, found[name]))
            if not options.quick:
                kept = {name: found[name] for name in every if name in found}
                publish("speed", kept, HEADER, [row(*each) for each in kept.items()])


if __name__ == "__main__":
    main()
