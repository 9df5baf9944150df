"""Auto beside its peers on public Monte Carlo tables from real simulators."""

import warnings

import numpy as np

import jsurr as js
from bench import peers
from bench.tables import print_header, print_row
from bench.uci import FOLDER

RUNS, DESIGNS = 100, 3
TABLES = {
    "rod_ejection/table.csv": ["max_power", "burst_width", "max_Tf", "avg_Tcool"],
    "bwr_core/table.csv": ["K-eff", "Max3Pin", "Max4Pin", "F-delta-H", "Max-Fxy"],
    "school_building/test_high_school_i10_o3.tsv": ["Energy, kWh/m²", "Overtemp.", "Daylight, %"],
    "carbon_capture/table.csv": ["removalCO2", "removalH2O", "dPads"],
    "crack_growth/table.csv": ["life"],
    "parachute_drop/table.csv": [
        "impactTime",
        "impactX",
        "impactY",
        "impactVelocity",
        "maxVelocity",
    ],
}


def outputs():
    """Each one's name, and the inputs and results of its whole table."""
    for file, names in TABLES.items():
        table = js.read_table(FOLDER.parent / "monte_carlo" / file, names)
        for name, y in zip(names, table.y.T, strict=True):
            yield f"{file.partition('/')[0]}, {name}", table.x, y


def median_error(fit, x, y):
    """The RMSE on the rest of the table over its standard deviation, from random sets of runs."""
    errors = []
    for seed in range(DESIGNS):
        runs, rest = np.split(np.random.default_rng(seed).permutation(len(y)), [RUNS])
        predictions = np.asarray(fit(x[runs], y[runs])(x[rest]))
        errors.append(np.sqrt(np.mean((predictions - y[rest]) ** 2)) / y.std())
    return np.median(errors)


def on_the_logarithm(x, y):
    predict = peers.sklearn_tuned_gp(x, np.log(y))
    return lambda points: np.exp(predict(points))


def main():
    js.enable_x64()
    warnings.simplefilter("ignore")
    print_header("output", "best peer", "its error", "Auto's error", "ratio")
    ratios = []
    for name, x, y in outputs():
        fits = {"Gaussian process": peers.sklearn_tuned_gp} | peers.SKLEARN_TREES
        fits |= {"Gaussian process of the logarithm": on_the_logarithm} if y.min() > 0 else {}
        errors = {peer: median_error(fit, x, y) for peer, fit in fits.items()}
        best = min(errors, key=errors.get)
        ours = median_error(lambda x, y: js.fit(js.Auto(), x, y), x, y)
        ratios.append(ours / errors[best])
        print_row(name, best, f"{errors[best]:.3g}", f"{ours:.3g}", f"{ratios[-1]:.2f}")
    mean = np.exp(np.mean(np.log(ratios)))
    print(f"\nGeometric mean {mean:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.")


if __name__ == "__main__":
    main()
