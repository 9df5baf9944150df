"""One timed operation or more for each model family that ``operations`` does not cover."""

from functools import partial

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

import jsurr as js
from bench import peers
from bench.operations import Operation, prediction, test_error
from jsurr.problems import Problem, ishigami, wing_weight

NOISE_STD, PATHS = 1.0, 100


def _cube(dimension, low, formula):
    return Problem(js.Inputs({f"x{j}": js.Uniform(low, 1) for j in range(dimension)}), formula)


few_of_many = _cube(100, 0, lambda *x: jnp.exp(x[0] + x[9]) + jnp.sin(3 * x[40]) * x[70] + x[99])
ripple = _cube(2, -1, lambda u, v: jnp.sin(2 * u) * v)


def power_law(p, x):
    return p[0] * x[0] ** p[1] * x[2] ** p[2] * x[6] ** p[3] * (x[7] * x[8]) ** p[4] + x[0] * x[9]


def fit(name, problem, runs, model, others, designs=5):
    return Operation(
        f"{name}, {runs} runs",
        problem,
        runs,
        designs,
        {"jsurr": partial(js.fit, model)} | others,
        test_error,
    )


def noisy(fit):
    return lambda x, y: fit(x, y + NOISE_STD * np.random.default_rng(0).normal(size=len(y)))


def known_noise(runs):
    sklearn = {"scikit-learn": lambda x, y: peers.sklearn_known_noise(x, y, NOISE_STD)}
    clean = fit(
        "Kriging fit, known noise", wing_weight, runs, js.Kriging(noise_std=NOISE_STD), sklearn
    )
    return clean._replace(
        contestants={name: noisy(each) for name, each in clean.contestants.items()}
    )


def with_gradients(runs):
    slopes = jax.jit(jax.vmap(jax.grad(wing_weight)))
    contestants = {
        "jsurr": lambda x, y: js.fit(js.Kriging(gradients=slopes(x)), x, y),
        "SMT, GEKPLS": lambda x, y: peers.smt_gradient_kriging(x, y, np.asarray(slopes(x))),
    }
    return Operation(
        f"Kriging fit, gradients, {runs} runs", wing_weight, runs, 3, contestants, test_error
    )


def sample_paths(runs, points):
    def mean_path(x, y):
        surrogate = js.fit(js.Kriging(), x, y)
        return lambda points: surrogate.sample(points, PATHS, key=jax.random.key(0)).mean(axis=0)

    contestants = {"jsurr": mean_path, "scikit-learn": partial(peers.sklearn_paths, paths=PATHS)}
    name = f"Kriging, {PATHS} paths at {points} points"
    return Operation(name, wing_weight, runs, 1, contestants, test_error, predicted_points=points)


def sparse(name, problem, runs, most_terms=1000):
    def openturns(x, y):
        return peers.openturns_sparse_pce(x, y, peers.openturns_laws(problem.inputs), most_terms)

    model = js.SparsePCE(problem.inputs)
    return fit(f"Sparse PCE fit, {name}", problem, runs, model, {"OpenTURNS": openturns}, designs=3)


def family_operations():
    exponential = {
        "egobox": lambda x, y: peers.egobox_kriging(x, y, "ABSOLUTE_EXPONENTIAL"),
        "SMT": partial(peers.smt_kriging, corr="abs_exp"),
    }
    quadratic = {
        "egobox": lambda x, y: peers.egobox_kriging(x, y, "SQUARED_EXPONENTIAL", "QUADRATIC")
    }
    processes = {
        "scikit-learn": lambda x, y: peers.sklearn_gp(x, y, "gaussian"),
        "scikit-learn, tuned": peers.sklearn_tuned_gp,
    }
    initial = np.array([0.1, 0.5, 0.5, 0.0, 0.5])
    law = {"SciPy": partial(peers.scipy_law, law=power_law, initial=initial)}
    layers = eqx.nn.MLP(2, "scalar", 12, 1, jnp.tanh, key=jax.random.key(0))
    network = js.Parametric(lambda layers, x: layers(x), layers, penalty=1e-7)
    logs = {"scikit-learn": lambda x, y: peers.sklearn_log_polynomial(x, y, 2)}
    auto = fit("Auto fit", wing_weight, 100, js.Auto(wing_weight.inputs), processes)
    chaos_trend = js.Kriging(trend=js.PCE(wing_weight.inputs, 2))
    return [
        fit(
            "Kriging fit, exponential", wing_weight, 100, js.Kriging("exponential"), exponential, 3
        ),
        fit("Kriging fit, PCE trend", wing_weight, 150, chaos_trend, quadratic),
        known_noise(150),
        with_gradients(30),
        sample_paths(100, 1000),
        fit("WarpedKriging fit", wing_weight, 100, js.WarpedKriging(), processes),
        auto,
        fit("Auto fit", wing_weight, 400, js.Auto(wing_weight.inputs), processes, designs=1),
        prediction("Auto", auto, 20_000),
        sparse("Ishigami", ishigami, 100),
        sparse("wing weight", wing_weight, 400),
        sparse("100 inputs", few_of_many, 200, most_terms=6000),
        fit(
            "NewRBE fit",
            ishigami,
            300,
            js.NewRBE(2),
            {"SciPy": partial(peers.scipy_gaussians, spread=2)},
        ),
        fit("LogOutput fit", wing_weight, 200, js.LogOutput(js.ResponseSurface(2)), logs),
        fit("Parametric fit, law", wing_weight, 200, js.Parametric(power_law, initial), law),
        fit(
            "Parametric fit, network",
            ripple,
            100,
            network,
            {"scikit-learn": partial(peers.sklearn_network, width=12)},
        ),
    ]
