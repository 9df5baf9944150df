"""Batched work on this machine's GPU beside its CPU. With ``--small``, a hundredth of it."""

import json
import os
import subprocess
import sys

import jax
import numpy as np

import jsurr as js
from bench.tables import print_header, print_row
from bench.timing import duration, timed, times
from jsurr.problems import truss


def jobs(share):
    inputs, key = truss.inputs, jax.random.key(0)
    x = np.asarray(inputs.sample(max(20, int(200 * share)), key=key))
    y = np.asarray(truss(x))
    designs = inputs.sample(100 * int(1000 * share), key=key).reshape(-1, 100, len(inputs))
    safe, surrogate = js.Conservative(js.PCE(inputs, 1), js.FSD()), js.fit(js.Kriging(), x, y)
    dominance = jax.jit(jax.vmap(lambda x: js.fit(safe, x, truss(x)).shift))

    @jax.jit
    def monte_carlo(surrogate, keys):
        return jax.lax.map(lambda key: surrogate(inputs.sample(10**6, key=key)).mean(), keys).mean()

    return {
        "Kriging leave-one-out, 200 runs": lambda: js.cross_validate(js.Kriging(), x, y).rmse,
        "1,000 FSD fits of 100 runs": lambda: dominance(designs),
        "1e8 samples of Kriging": lambda: monte_carlo(
            surrogate, jax.random.split(key, int(100 * share))
        ),
    }


def on(platform):
    command = [sys.executable, "-m", "bench.gpu", "--worker", *sys.argv[1:]]
    settings = os.environ | {"JAX_PLATFORMS": platform}
    return json.loads(subprocess.check_output(command, env=settings, text=True))


if __name__ == "__main__":
    if "--worker" in sys.argv:
        js.enable_x64()
        work = jobs(0.01 if "--small" in sys.argv else 1)
        print(json.dumps({name: [timed(job)[1] for _ in range(2)] for name, job in work.items()}))
    else:
        # An empty list of platforms lets JAX choose the accelerator.
        chosen, cpu = on(""), on("cpu")
        print_header("job", jax.devices()[0].device_kind, "its first call", "CPU", "ratio")
        for name, (first, warm) in chosen.items():
            print_row(name, *map(duration, (warm, first, cpu[name][1])), times(cpu[name][1] / warm))
