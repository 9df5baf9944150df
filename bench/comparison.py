"""The bound on AVaR at 0.9 from 80 runs, beside the other ways to get a safe figure."""

import warnings

import jax
import numpy as np

import jsurr as js
from bench import peers
from bench.coverage import Case, result
from bench.risk_problems import SIMULATORS, runs, true_risks
from bench.tables import print_header, print_row

PROBLEMS, MEASURE = ("truss", "wing weight", "borehole"), js.AVaR(0.9)
PYAPPROX_DESIGNS = 8


def over_truth(name, predictions):
    """The risk of each column of predictions at ``points(name)``, over the true one."""
    tail = round(len(predictions) / 10)
    averages = np.partition(predictions, -tail, axis=0)[-tail:].mean(axis=0)
    return averages / true_risks(name)["AVaR 0.9"][1]


def points(name):
    return np.asarray(js.sobol_design(SIMULATORS[name].inputs, 2**14, key=jax.random.key(0)))


def fitted(name, model, design="Latin"):
    fit = jax.jit(lambda x, y: jax.lax.map(lambda each: js.fit(model, *each), (x, y)))
    return over_truth(name, np.asarray(fit(*runs(name, design, 80, 200))(points(name))))


def bootstrap(name):
    _, ys = runs(name, "Latin", 80, 200)
    resampled = np.sort(ys[:, np.random.default_rng(0).integers(80, size=(1000, 80))], axis=2)
    return (
        np.quantile(resampled[..., -8:].mean(axis=2), 0.95, axis=1)
        / true_risks(name)["AVaR 0.9"][1]
    )


def pyapprox(name):
    designs = list(zip(*runs(name, "Latin", 80, 200), strict=True))[:PYAPPROX_DESIGNS]
    with warnings.catch_warnings(action="ignore"):
        fits = [peers.pyapprox_dominance(x, y, "ICX", 2, True) for x, y in designs]
    return over_truth(name, np.column_stack([np.ravel(fit(points(name))) for fit in fits]))


def conservative(criterion):
    return lambda name: fitted(name, js.Conservative(js.PCE(SIMULATORS[name].inputs), criterion))


METHODS = {
    "`estimate_risk`, `Auto`": lambda name: result(Case("Auto", name, "Latin", 80))[0][:, 0],
    "`estimate_risk`, PCE": lambda name: result(Case("quadratic PCE", name, "Latin", 80))[0][:, 0],
    "bootstrap of the runs": bootstrap,
    "least squares": lambda name: fitted(name, js.PCE(SIMULATORS[name].inputs)),
    "conservative for AVaR": conservative(MEASURE),
    "conservative under FSD": conservative(js.FSD()),
    "conservative under ICX": conservative(js.ICX()),
    "PyApprox under ICX": pyapprox,
}


def summary(ratios):
    shown = ratios[np.isfinite(ratios)]
    excess = f"{100 * (np.median(shown) - 1):+.2f} %" if len(shown) else "-"
    refused = f", {len(ratios) - len(shown)} refused" * (len(shown) < len(ratios))
    return f"{excess}; {np.sum(ratios < 1)} of {len(ratios)}{refused}"


def main():
    js.enable_x64()
    print_header("median excess; designs too low", *PROBLEMS)
    for method, ratios in METHODS.items():
        print_row(method, *(summary(ratios(name)) for name in PROBLEMS))
    print_header("problem", "Calibrated quadratic, with no distribution")
    for name, simulate in SIMULATORS.items():
        if len(simulate.inputs) <= 10:
            model = js.Calibrated(js.ResponseSurface(2), MEASURE)
            print_row(name, summary(fitted(name, model, "random")))


if __name__ == "__main__":
    main()
