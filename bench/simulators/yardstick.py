"""Every output of the yardstick, its part, and its designs."""

from functools import cache
from typing import NamedTuple

import numpy as np
import pandas as pd

import jsurr as js
from bench.operations import Design
from bench.simulators import studies
from bench.uci import FOLDER

PARTS = ("tuning", "set-aside")
SIZES, SEEDS = (100, 300), range(3)
MOST_TEST_POINTS = 2000
# Runs sit on a floor or a ceiling, exactly or to the solver's rounding.
LIMITS = {
    "school_building, Overtemp.": "floor",
    "combustor, unburnt_fuel": "ceiling",
    "combustor, hydroxyl": "floor",
    "frame, plastic_drift": "floor",
    "frame, shear_utilisation": "ceiling",
    "arch, stop_force": "floor",
    "amplifier, overshoot": "floor",
}


class PublicTable(NamedTuple):
    file: str
    outputs: tuple[str, ...]
    ignored: tuple[str, ...] = ()
    inputs: js.Inputs | None = None


class Output(NamedTuple):
    table: str
    source: str  # "monte_carlo", "stochastic" or "own"
    name: str
    x: np.ndarray
    y: np.ndarray  # NaN where a run has no result
    inputs: js.Inputs | None
    limit: str | None  # "floor" or "ceiling"
    part: str

    def design(self, runs, seed):
        """Random runs, with those that failed, and test points among the others that did not."""
        chosen, rest = np.split(np.random.default_rng(seed).permutation(len(self.y)), [runs])
        tested = rest[np.isfinite(self.y[rest])][:MOST_TEST_POINTS]
        return Design(self.x[chosen], self.y[chosen], self.x[tested], self.y[tested])

    @property
    def std(self):
        return float(np.nanstd(self.y))

    def error(self, predictions, truth):
        """The RMSE over the standard deviation of the whole table."""
        return float(np.sqrt(np.mean((np.asarray(predictions) - truth) ** 2))) / self.std


def _public_tables():
    rod_ejection = {
        "rod_worth": js.Uniform(0.0080223, 0.009438),
        "beta": js.Normal(0.0076, 0.00038),
        "h_gap": js.Normal(1e4, 2e3),
        "gamma_frac": js.Normal(0.019, 0.0038),
    }
    return [
        PublicTable(
            "monte_carlo/rod_ejection/table.csv",
            ("max_power", "burst_width", "max_Tf", "avg_Tcool"),
            inputs=js.Inputs(rod_ejection),
        ),
        PublicTable(
            "monte_carlo/bwr_core/table.csv",
            ("K-eff", "Max3Pin", "Max4Pin", "F-delta-H", "Max-Fxy"),
            ignored=("DOM", "vanB"),  # each is a constant less another input
        ),
        PublicTable(
            "monte_carlo/school_building/test_high_school_i10_o3.tsv",
            ("Energy, kWh/m²", "Overtemp.", "Daylight, %"),
        ),
        PublicTable(
            "monte_carlo/carbon_capture/table.csv",
            ("removalCO2", "removalH2O", "dPads"),
            ignored=("status",),
        ),
        PublicTable("monte_carlo/crack_growth/table.csv", ("life",)),
        PublicTable(
            "monte_carlo/parachute_drop/table.csv",
            ("impactTime", "impactX", "impactY", "impactVelocity", "maxVelocity"),
        ),
        PublicTable("stochastic/assemble_to_order/table.csv", ("profit",)),
    ]


def _tables():
    """Each one's name, source, rows, names of outputs, and inputs."""
    for file, names, ignored, inputs in _public_tables():
        source, table, _ = file.split("/")
        rows = pd.read_csv(FOLDER.parent / file, sep="\t" if file.endswith(".tsv") else ",")
        yield table, source, rows.drop(columns=list(ignored)), names, inputs
    for table, study in studies.STUDIES.items():
        if not studies.path(table).exists():
            raise SystemExit(f"{studies.path(table)} is missing. Make it: bench/run simulate")
        yield table, "own", pd.read_csv(studies.path(table)), study.OUTPUTS, study.INPUTS


@cache
def _all_outputs():
    listed = []
    for table, source, rows, columns, inputs in _tables():
        x = rows.drop(columns=list(columns)).to_numpy(float)
        for column in columns:
            # Every third is set aside, a rule fixed before any model ran. Add tables at the end.
            part = "set-aside" if len(listed) % 3 == 2 else "tuning"
            name, y = f"{table}, {column}", rows[column].to_numpy(float)
            listed.append(Output(table, source, name, x, y, inputs, LIMITS.get(name), part))
    return listed


def outputs(part, tables=None):
    """Those with as many inputs follow each other, so that they share compiled programs."""
    chosen = [each for each in _all_outputs() if each.part == part]
    if tables:
        known = list(dict.fromkeys(each.table for each in _all_outputs()))
        if unknown := set(tables).difference(known):
            raise SystemExit(f"No table is called {min(unknown)}. Choose from {', '.join(known)}.")
        chosen = [each for each in chosen if each.table in tables]
    return sorted(chosen, key=lambda each: each.x.shape[1])
