"""The problems of the coverage study, and their true risks."""

import functools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jsurr as js
from bench.cache import CACHE
from jsurr.problems.problem import Problem, box

LEVELS = (0.9, 0.95, 0.99)
PROBABILITIES = (0.1, 0.01)
TRUTH_CHUNKS, CHUNK = 16, 2**20


class Simulator(NamedTuple):
    problem: Problem
    kind: str
    noise: object = None  # a function of the clean output and a standard normal score

    @property
    def inputs(self):
        return self.problem.inputs

    def __call__(self, x, key):
        y = self.problem(x)
        return y if self.noise is None else self.noise(y, jax.random.normal(key, y.shape))


def lognormal(**spreads):
    return {name: js.LogNormal(1.0, spread) for name, spread in spreads.items()}


def normal(count):
    return {f"x{j}": js.Normal(0, 1) for j in range(count)}


def simulator(kind, inputs, formula, noise=None):
    return Simulator(Problem(js.Inputs(inputs), formula), kind, noise)


def yielding(load, strength, stiffness):
    return (load + 4 * jnp.maximum(load - 1.3 * strength, 0)) / stiffness


def resonance(stiffness, mass, force, damping):
    ratio = 0.45 * mass / stiffness
    return force / stiffness / jnp.sqrt((1 - ratio) ** 2 + ratio * (0.2 * damping) ** 2)


def many_loads(*loads):
    total = sum(0.8**j * load for j, load in enumerate(loads[2:]))
    return total * (1 + 0.3 * loads[0] * loads[2]) / loads[1]


def friedman(a, b, c, d, e):
    return 10 * jnp.sin(jnp.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


def cantilever(down, sideways, modulus, width, height):
    return jnp.hypot(down / height**2, 0.7 * sideways / width**2) / (modulus * width * height)


def fatigue(first, second, cycles, rare_cycles, area, resistance):
    return (cycles * (first / area) ** 3 + 0.2 * rare_cycles * (second / area) ** 5) / resistance


def oscillator(mass, first, second, force, duration, limit):
    stiffness = first + 0.1 * second
    swing = jnp.sin(jnp.sqrt(stiffness / mass) * duration / 2)
    return 2 * force * jnp.abs(swing) / (stiffness * limit)


def seepage(*layers):
    strata = (layers[:5], layers[5:10], layers[10:])
    return sum(0.5**i / sum(1 / k for k in stratum) for i, stratum in enumerate(strata))


DEVELOPMENT = {
    "truss": Simulator(js.problems.truss, "skewed"),
    "wing weight": Simulator(js.problems.wing_weight, "light"),
    "borehole": Simulator(js.problems.borehole, "skewed"),
    "Ishigami": Simulator(js.problems.ishigami, "light"),
    "exponential": Simulator(js.problems.exponential(3), "heavy"),
    "products": simulator(
        "lognormal",
        lognormal(a=0.3, b=0.3, c=0.2, d=0.4),
        lambda a, b, c, d: a * b / c + 0.5 * a * d**2,
    ),
    "yielding": simulator("kink", lognormal(load=0.25, strength=0.1, stiffness=0.1), yielding),
    "resonance": simulator(
        "heavy", lognormal(stiffness=0.15, mass=0.1, force=0.2, damping=0.3), resonance
    ),
    "late kink": simulator(
        "kink", normal(3), lambda a, b, c: 10 + a + b / 2 + 3 * jnp.maximum(c + 0.3 * a - 1.3, 0)
    ),
    "Friedman": simulator(
        "noise", box(**dict.fromkeys("abcde", (0, 1))), friedman, lambda y, z: y + z
    ),
    "many loads": simulator(
        "lognormal", lognormal(**{f"x{j}": 0.15 if j < 2 else 0.3 for j in range(20)}), many_loads
    ),
}
# No result on these was looked at until the method was final.
SET_ASIDE = {
    "cantilever": simulator(
        "lognormal", lognormal(down=0.3, side=0.4, modulus=0.1, width=0.05, height=0.05), cantilever
    ),
    "four branches": Simulator(js.problems.four_branch, "kink"),
    "fatigue": simulator(
        "heavy", lognormal(a=0.2, b=0.25, n=0.3, m=0.5, area=0.05, resistance=0.3), fatigue
    ),
    "oscillator": simulator(
        "noise",
        lognormal(mass=0.05, first=0.1, second=0.1, force=0.2, duration=0.2, limit=0.1),
        oscillator,
        lambda y, z: y * jnp.exp(0.05 * z),
    ),
    "seepage": simulator("lognormal", lognormal(**{f"k{j}": 0.5 for j in range(15)}), seepage),
}
SIMULATORS = DEVELOPMENT | SET_ASIDE


@functools.cache
def true_risks(name):
    """Each measure with its true value, from 16 million scrambled Sobol points."""
    path, simulate = CACHE / f"truth-{name}.npy", SIMULATORS[name]
    if not path.exists():

        @jax.jit
        def chunk(key):
            return simulate(js.sobol_design(simulate.inputs, CHUNK, key=key), key)

        keys = jax.random.split(jax.random.key(1), TRUTH_CHUNKS)
        y = np.sort(np.concatenate([chunk(key) for key in keys]))
        averages = [y[round(level * len(y)) :].mean() for level in LEVELS]
        limits = [y[round((1 - share) * len(y))] for share in PROBABILITIES]
        CACHE.mkdir(parents=True, exist_ok=True)
        np.save(path, [*averages, *limits, y[round(0.9 * len(y))], y.mean()])
    *averages, common, rare, quantile, mean = np.load(path)
    return {
        **{f"AVaR {p}": (js.AVaR(p), value) for p, value in zip(LEVELS, averages, strict=True)},
        "P 0.1": (js.FailureProbability(common), 0.1),
        "P 0.01": (js.FailureProbability(rare), 0.01),
        "quantile 0.9": (js.Quantile(0.9), quantile),
        "mean": (js.Mean(), mean),
    }


@functools.cache
def wider_box(name):
    """A tenth wider at each end for a uniform input; else from its 0.001 to its 0.999 quantile."""

    def widened(each):
        if isinstance(each, js.Uniform):
            spare = (each.high - each.low) / 10
            return js.Uniform(each.low - spare, each.high + spare)
        return js.Uniform(*map(float, each.quantile(np.array([0.001, 0.999]))))

    inputs = SIMULATORS[name].inputs
    return js.Inputs(dict(zip(inputs.names, map(widened, inputs.distributions), strict=True)))


def adaptive_runs(name, n, key, noise_key):
    """Half a Latin hypercube, and half in four batches that Kriging suggests for AVaR at 0.95."""
    simulate, first, batch = SIMULATORS[name], n // 2, n // 8
    x = np.resize(js.latin_hypercube(simulate.inputs, first, key=key), (n, len(simulate.inputs)))
    for count in range(first, n, batch):
        so_far = {"key": jax.random.fold_in(key, count), "weights": np.arange(n) < count}
        known = (x, simulate(x, noise_key), simulate.inputs)
        x[count : count + batch] = js.suggest(js.Kriging(), *known, batch, js.AVaR(0.95), **so_far)
    return x


DESIGNS = {
    "Latin": lambda name, n, key, _: js.latin_hypercube(SIMULATORS[name].inputs, n, key=key),
    "random": lambda name, n, key, _: SIMULATORS[name].inputs.sample(n, key=key),
    "wide": lambda name, n, key, _: js.latin_hypercube(wider_box(name), n, key=key, optimise=False),
    "adaptive": adaptive_runs,
}


def runs(name, design, n, count):
    """``count`` seeded designs and their outputs."""
    path = CACHE / f"runs-{name}-{design}-{n}-{count}.npz"
    if not path.exists():
        keys = [jax.random.split(jax.random.key(1000 * n + seed)) for seed in range(count)]
        x = [DESIGNS[design](name, n, *key) for key in keys]
        y = [SIMULATORS[name](each, key[1]) for each, key in zip(x, keys, strict=True)]
        CACHE.mkdir(parents=True, exist_ok=True)
        np.savez(path, x=x, y=y)
    with np.load(path) as stored:
        return stored["x"], stored["y"]
