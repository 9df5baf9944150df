"""The fits of the coverage study. `Auto`'s take an hour, so they are kept in bench/.cache."""

import pickle

import jax
import numpy as np

import jsurr as js
from bench.cache import CACHE
from bench.risk_problems import SIMULATORS, runs
from jsurr.bounds.validated_fit import validate_fit
from jsurr.data.runs import Runs

MODELS = {
    "linear PCE": lambda inputs: js.PCE(inputs, degree=1),
    "quadratic PCE": lambda inputs: js.PCE(inputs, degree=2),
    "Kriging": lambda inputs: js.Kriging(),
    "Auto": js.Auto,
}
_gather = jax.jit(validate_fit)


def fitted_designs(model, name, design, n):
    """The runs and the validated fit of each design of one case."""
    xs, ys = runs(name, design, n, 50 if model == "Auto" or design == "adaptive" else 200)
    path = CACHE / f"evidence-{model}-{name}-{design}-{n}.pickle"
    if path.exists():
        found = pickle.loads(path.read_bytes())
    else:
        settings, weights = MODELS[model](SIMULATORS[name].inputs), np.ones(n)
        found = [_gather(settings, Runs(x, y, weights)) for x, y in zip(xs, ys, strict=True)]
        if model in ("Auto", "Kriging"):
            path.write_bytes(pickle.dumps(jax.device_get(found)))
    return zip(xs, ys, found, strict=True)
