"""The timed analyses: Sobol indices and risk bounds from the runs, and a rare probability."""

from itertools import starmap

import jax
import numpy as np

import jsurr as js
from bench import peers
from bench.operations import Operation
from jsurr.problems import borehole, ishigami, truss


def sobol(name, problem):
    inputs = problem.inputs

    def ours(x, y):
        return js.sobol(js.fit(js.SparsePCE(inputs), x, y), inputs).total

    def score(total, design):
        return {
            "largest error": float(np.max(np.abs(total - np.array(problem.reference.total_sobol))))
        }

    contestants = {
        "jsurr": ours,
        "OpenTURNS": lambda x, y: peers.openturns_sobol(x, y, inputs, 1000),
        "OpenTURNS, up to 150 terms": lambda x, y: peers.openturns_sobol(x, y, inputs, 150),
    }
    return Operation(f"Sobol indices, {name}, 200 runs", problem, 200, 3, contestants, score)


def rare_event(limit):
    """On the truss's formula. The runs only seed the sampling."""
    measure = js.FailureProbability(limit)

    def ours(x, y):
        key = jax.random.key(int(1e9 * y[0]))
        return js.propagate(truss, truss.inputs, measure, key=key, samples=2**14).estimate

    def score(estimate, design):
        return {
            "relative error": abs(float(estimate) / truss.reference.failure_probability[limit] - 1)
        }

    contestants = {
        "jsurr": ours,
        "OpenTURNS": lambda x, y: peers.openturns_truss_failure(
            truss.inputs, limit, int(1e9 * y[0])
        ),
    }
    return Operation(f"Rare failure, truss beyond {limit}", truss, 1, 9, contestants, score)


def risk_bound(name, model, runs):
    def upper(x, y):
        return js.estimate_risk(model, x, y, truss.inputs, js.AVaR(0.9)).upper

    def score(bound, design):
        return {"excess": float(bound) / truss.reference.avar[0.9] - 1}

    contestants = {"jsurr": upper, "jsurr in jit": jax.jit(upper)}
    return Operation(
        f"Risk bound, {name}, truss, {runs} runs", truss, runs, 3, contestants, score, 0, False
    )


def decision_operations():
    problems = {
        "Ishigami": ishigami,
        "borehole": borehole,
        "truss": truss,
    }
    bounds = (
        ("PCE", js.PCE(truss.inputs), 80),
        ("PCE", js.PCE(truss.inputs), 5000),
        ("Auto", js.Auto(truss.inputs), 80),
    )
    return [*starmap(sobol, problems.items()), rare_event(0.14), *starmap(risk_bound, bounds)]
