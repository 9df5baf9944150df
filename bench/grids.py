"""What `jsurr fit` and `predict` claim on grids, sweeps and categories, beside the truth.

With an argument, it runs only the designs whose names match that pattern.
"""

import dataclasses
import itertools
import re
import sys
from functools import partial

import jax
import numpy as np
import pandas as pd

import jsurr as js
from bench.risk_problems import SIMULATORS
from bench.tables import print_header, print_row
from jsurr.workflow.summary import summaries

# The doubt between levels was chosen on the first four and on six more, and not on the rest.
PROBLEMS = ("Ishigami", "exponential", "yielding", "late kink")
PROBLEMS += ("four branches", "products", "resonance", "Friedman", "cantilever")
MOST_RUNS, SEEDS, NEW_POINTS, TRUTH_POINTS = 400, 5, 2000, 2**18


def spaced(inputs, count):
    return np.linspace(*np.array([(each.low, each.high) for each in inputs.distributions]).T, count)


def boxed(inputs, random):
    """Grids go with ranges. These leave out up to 2 % of each input at either end."""
    ends = random.uniform(0.002, 0.02, (2, len(inputs)))
    return inputs.replaced(
        tuple(map(js.Uniform, *np.asarray(inputs.quantiles([ends[0], 1 - ends[1]]))))
    )


def grid(count, inputs, random, key):
    return np.array([*itertools.product(*spaced(inputs, count).T)])


def sweeps(inputs, random, key):
    x = np.repeat(np.asarray(js.latin_hypercube(inputs, 20, key=key)), 5, axis=0)
    swept = random.integers(len(inputs))
    x[:, swept] = np.tile(spaced(inputs, 5)[:, swept], 20)
    return x


def latin(inputs, random, key):
    return np.asarray(js.latin_hypercube(inputs, 80, key=key))


CATEGORY = "Latin, 80 runs, with a category"
DESIGNS = {
    **{f"grid of {count} levels": partial(grid, count) for count in (3, 4, 5, 7)},
    "20 families of 5": sweeps,
    "Latin, 80 runs": latin,
    CATEGORY: latin,
}


def with_a_category(simulate):
    """The first input becomes three levels, which stand for its quantiles out of order."""
    inputs = simulate.inputs
    values = np.asarray(inputs.distributions[0].quantile(np.array([0.5, 0.9, 0.1])))
    mixed = inputs.replaced((js.Categorical([0.5, 0.2, 0.3]), *inputs.distributions[1:]))
    return mixed, lambda x, key: simulate(np.c_[values[np.int_(x[:, 0])], x[:, 1:]], key)


def trials(design, name):
    for seed in range(SEEDS):
        inputs, simulate, random = (
            SIMULATORS[name].inputs,
            SIMULATORS[name],
            np.random.default_rng(seed),
        )
        if design == CATEGORY:
            inputs, simulate = with_a_category(simulate)
        elif DESIGNS[design] is not latin:
            inputs = boxed(inputs, random)
        design_key, noise_key, key = jax.random.split(jax.random.key(seed), 3)
        if len(x := DESIGNS[design](inputs, random, design_key)) > MOST_RUNS:
            return
        sample = np.asarray(js.sobol_design(inputs, TRUTH_POINTS, key=key))
        outputs, names = np.asarray(simulate(sample, key)), list(inputs.names)
        new, truth = pd.DataFrame(sample[:NEW_POINTS], columns=names), outputs[:NEW_POINTS]
        runs = pd.DataFrame(x, columns=names).assign(output=simulate(x, noise_key))
        project = js.Project.fit(runs, model="auto", categories=names[: design == CATEGORY])
        project = dataclasses.replace(
            project, runs=dataclasses.replace(project.runs, inputs=inputs)
        )
        [summary], found = summaries(project.runs, project.outputs), project.predict(new)
        given, error = found.output_low.notna(), np.sqrt(np.mean((found.output - truth) ** 2))
        inside = (found.output_low <= truth) & (truth <= found.output_high)
        [risk] = project.risk("avar:0.9")["output"]
        yield {
            "problem": name,
            "held out": summary.fitted.rmse / error,
            "stated": summary.between_levels / error,
            "given": given.mean(),
            "inside": inside[given].mean(),
            "bound": float(risk.upper / js.AVaR(0.9)(outputs)),
        }


def main():
    js.enable_x64()
    errors = ("held-out error over the true", "stated error over the true")
    intervals = ("points with an interval", "inside it", "on the worst problem")
    print_header("design", "fits", *errors, *intervals, "finite bounds", "too low", "excess")
    for design in filter(re.compile("".join(sys.argv[1:])).search, DESIGNS):
        table = pd.DataFrame([trial for name in PROBLEMS for trial in trials(design, name)])
        jax.clear_caches()
        inside, bounds = (
            table.groupby("problem").inside.mean(),
            table.bound[np.isfinite(table.bound)],
        )
        print_row(
            design,
            len(table),
            *(f"{table[column].median():.2g}" for column in ("held out", "stated")),
            *(f"{100 * share:.0f} %" for share in (table.given.mean(), inside.mean())),
            f"{100 * inside.min():.0f} % ({inside.idxmin()})",
            len(bounds),
            sum(bounds < 1),
            f"{100 * (bounds.median() - 1):.1f} %" if len(bounds) else "-",
        )


if __name__ == "__main__":
    main()
