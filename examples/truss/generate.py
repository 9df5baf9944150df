"""Write runs.csv: 80 runs of the 23-bar truss on an optimised Latin hypercube, in SI units."""

from pathlib import Path

import jax
import numpy as np

import jsurr as js
from jsurr.problems import truss

js.enable_x64()
x = js.latin_hypercube(truss.inputs, 80, key=jax.random.key(0))
np.savetxt(
    Path(__file__).with_name("runs.csv"),
    np.column_stack([x, truss(x)]),
    fmt="%.10g",
    delimiter=",",
    header=",".join([*truss.inputs.names, "deflection"]),
    comments="",
)
