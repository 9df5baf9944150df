"""How often the true risk exceeds the bound of `estimate_risk`.

With arguments, it runs only the cases whose "model/problem/design/runs" matches that pattern, so
that cores can share the work. Each case's result is kept in bench/.cache until the code changes.
"""

import itertools
import math
import re
import sys
from typing import NamedTuple

import jax
import numpy as np
from scipy.stats import binom

import jsurr as js
from bench.cache import CACHE
from bench.risk_evidence import MODELS, fitted_designs
from bench.risk_problems import DESIGNS, SET_ASIDE, SIMULATORS, runs, true_risks
from bench.tables import print_header, print_row
from jsurr.bounds.calibrated import SAMPLES
from jsurr.bounds.risk_bound import bound_risks
from jsurr.data.runs import Runs

SIZES = (30, 80, 300)
ADAPTED = ("truss", "borehole", "resonance", *SET_ASIDE)
ROWS_ALONE = "no distribution"


class Case(NamedTuple):
    model: str
    problem: str
    design: str
    n: int

    @property
    def included(self):
        """Each model has Latin designs of every size. The cheaper it is, the more else it has."""
        terms = math.comb(len(SIMULATORS[self.problem].inputs) + 2, 2)
        if self.design == "adaptive" and (self.n != 80 or self.problem not in ADAPTED):
            return False
        return {
            "linear PCE": self.design == "Latin" or self.n == 30,
            "quadratic PCE": terms + 2 <= self.n and (self.design == "Latin" or self.n < 300),
            "Kriging": self.design in ("Latin", "adaptive") and self.n == 80,
            "Auto": self.design == "Latin" or self.n == 80,
            ROWS_ALONE: self.design == "random",
        }[self.model]


CASES = itertools.product([*MODELS, ROWS_ALONE], SIMULATORS, DESIGNS, SIZES)
CASES = [case for case in itertools.starmap(Case, CASES) if case.included]


def estimates(case):
    """For each design, the estimate of each measure."""
    measures = [measure for measure, _ in true_risks(case.problem).values()]
    if case.model == ROWS_ALONE:
        for x, y in zip(*runs(*case[1:], 200), strict=True):
            yield js.estimate_risk(js.ResponseSurface(1), x, y, None, measures)
        return
    inputs = SIMULATORS[case.problem].inputs
    for seed, (x, y, validated) in enumerate(fitted_designs(*case)):
        own, key = Runs(x, y, np.ones(case.n)), jax.random.key(seed)
        yield bound_risks(validated, own, inputs, measures, 0.95, key, SAMPLES)


def result(case):
    """The bounds over the true values, by design and measure, and the codes of the refusals."""
    path = CACHE / f"coverage-{'-'.join(map(str, case))}.npy"
    if not path.exists():
        found = [[(r.upper, r.diagnostics.failure) for r in each] for each in estimates(case)]
        np.save(path, np.array(jax.device_get(found)))
    bounds, codes = np.moveaxis(np.load(path), 2, 0)
    return bounds / [truth for _, truth in true_risks(case.problem).values()], codes


def missed(case):
    return np.mean(result(case)[0] < 1, axis=0)


def finite(cases):
    return np.mean([np.isfinite(result(case)[0]).mean(axis=0) for case in cases], axis=0)


def print_by_model():
    print_header("model", "problems", "cases", *true_risks("truss"))
    for model, aside in itertools.product([*MODELS, ROWS_ALONE], (False, True)):
        cases = [c for c in CASES if c.model == model and (c.problem in SET_ASIDE) == aside]
        worst = np.max([missed(case) for case in cases], axis=0)
        cells = (
            f"{100 * w:.1f} / {100 * f:.0f}" for w, f in zip(worst, finite(cases), strict=True)
        )
        print_row(model, "set aside" if aside else "development", len(cases), *cells)


def print_by_problem():
    models = ("quadratic PCE", "Auto")
    print_header(
        "problem", "inputs", "kind", "worst miss", *(f"{m}, {n}" for m in models for n in SIZES)
    )
    for name, simulate in SIMULATORS.items():
        cells = []
        for case in itertools.starmap(Case, itertools.product(models, [name], ["Latin"], SIZES)):
            ratios = result(case)[0][:, 0] if case.included else np.zeros(0)
            shown = ratios[np.isfinite(ratios)]
            excess = f"{100 * (np.median(shown) - 1):.1f}" if len(shown) else "-"
            cells.append(f"{excess} ({100 * len(shown) / len(ratios):.0f})" if len(ratios) else "")
        worst = max(missed(case).max() for case in CASES if case.problem == name)
        label = f"*{name}*" if name in SET_ASIDE else name
        print_row(label, len(simulate.inputs), simulate.kind, f"{100 * worst:.1f}", *cells)


def print_excesses(cases):
    print_header("case with over 5 % missed", "measure", "missed", "finite", "chance of so many")
    for case in cases:
        ratios = result(case)[0]
        for measure, column in zip(true_risks(case.problem), ratios.T, strict=True):
            misses, count = np.sum(column < 1), len(column)
            if misses > 0.05 * count:
                chance = f"{binom.sf(misses - 1, count, 0.05):.2g}"
                name, shown = ", ".join(map(str, case)), np.isfinite(column).sum()
                print_row(name, measure, f"{misses} of {count}", shown, chance)


def main():
    js.enable_x64()
    pattern = re.compile(sys.argv[1] if sys.argv[1:] else "")
    chosen = [case for case in CASES if pattern.search("/".join(map(str, case)))]
    for _, cases in itertools.groupby(chosen, lambda case: case[:2]):
        for case in cases:
            result(case)
        jax.clear_caches()
    print_excesses(chosen)
    if chosen == CASES:
        print_by_model()
        print_by_problem()


if __name__ == "__main__":
    main()
