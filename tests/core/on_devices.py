"""Prints the results of the analyses that shard. With a port and a rank, as one of two hosts."""

import contextlib
import json
import sys

import jax
import numpy as np

import jsurr as js

js.enable_x64()
hosts = contextlib.nullcontext()
if sys.argv[1:]:
    address = f"127.0.0.1:{sys.argv[1]}"
    jax.distributed.initialize(address, 2, int(sys.argv[2]), coordinator_bind_address=address)
    hosts = jax.set_mesh(js.device_mesh())

inputs = js.Inputs({"a": js.Uniform(0, 1), "b": js.Uniform(0, 1)})
x, points = np.random.default_rng(0).random((38, 2)), np.random.default_rng(1).random((20_001, 2))
y = np.exp(x[:, 0]) + np.sin(3 * x[:, 1])
model = js.Kriging("matern52", length_scale=1.0, nugget=1e-6)
with hosts:
    surrogates = js.fit(model, x, np.outer(y, [1, 2, 3]))
    risk = js.estimate_risk(model, x, y, inputs, js.AVaR(0.8))
    results = {
        "folds": js.cross_validate(model, x, y).errors,
        "predictions": np.asarray(surrogates(points))[::1000],
        "risk": [risk.estimate, risk.upper],
    }
if not sys.argv[1:]:
    laws = js.fit(js.Parametric(lambda c, x: c * x[0], 1.0), x, np.outer(x[:, 0], [1, 2, 3]))
    np.testing.assert_allclose(laws(np.ones((2**18, 2)))[-1], [1, 2, 3])
with jax.set_mesh(js.device_mesh()):
    slopes = jax.jit(jax.grad(lambda y: js.cross_validate(model, x, y, folds=5).rmse))
    results["gradient"], shared = slopes(y), "all-" in slopes.lower(y).compile().as_text()
results = {name: np.asarray(each).tolist() for name, each in results.items()}
print(json.dumps({"devices": jax.device_count(), "shared": shared, **results}))
