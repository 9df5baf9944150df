"""The timed analyses: total Sobol indices, from the fit to the result."""

import numpy as np

import jsurr as js
from bench import peers
from bench.operations import Operation
from jsurr.problems import borehole, ishigami, truss, wing_weight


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
        "jsurr, Auto": lambda x, y: js.sobol(js.fit(js.Auto(inputs), x, y), inputs).total,
        "SMT and SciPy": lambda x, y: peers.smt_sobol(x, y, inputs),
    }
    return Operation(f"Sobol indices, {name}, 200 runs", problem, 200, 1, contestants, score)


def decision_operations():
    problems = {
        "Ishigami": ishigami,
        "borehole": borehole,
        "wing weight": wing_weight,
        "truss": truss,
    }
    return [sobol(*each) for each in problems.items()]
