"""Benchmark problems: cheap stand-ins for a simulation, each with its inputs."""

from jsurr.problems.designs import cantilever, sized_truss
from jsurr.problems.functions import (
    borehole,
    exponential,
    four_branch,
    ishigami,
    truss,
    wing_weight,
)
from jsurr.problems.problem import Problem, Reference
from jsurr.problems.surfaces import (
    branin,
    camelback,
    goldstein_price,
    penalised_shubert_1,
    penalised_shubert_2,
    quartic,
    shubert,
)

__all__ = [
    "Problem",
    "Reference",
    "borehole",
    "branin",
    "camelback",
    "cantilever",
    "exponential",
    "four_branch",
    "goldstein_price",
    "ishigami",
    "penalised_shubert_1",
    "penalised_shubert_2",
    "quartic",
    "shubert",
    "sized_truss",
    "truss",
    "wing_weight",
]
