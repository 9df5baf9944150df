"""Our own studies, and the tables of their random runs."""

import jax
import numpy as np
import pandas as pd

from bench.cache import STUDY_TABLES
from bench.simulators import amplifier, arch, combustor, frame, ignition

STUDIES = {
    "ignition": ignition,
    "combustor": combustor,
    "frame": frame,
    "arch": arch,
    "amplifier": amplifier,
}
RUNS = 5000


def path(name):
    return STUDY_TABLES / f"{name}.csv"


def simulated(name, runs=RUNS):
    study, seed = STUDIES[name], list(STUDIES).index(name)
    x = np.asarray(study.INPUTS.sample(runs, key=jax.random.key(seed)))
    table = pd.DataFrame(x, columns=study.INPUTS.names)
    table[list(study.OUTPUTS)] = [study.simulate(**run) for run in table.to_dict("records")]
    return table
