"""Benchmark problems: cheap stand-ins for a simulation, each with its inputs."""

from jsurr.problems.functions import Problem, borehole, branin, exponential, truss, wing_weight

__all__ = ["Problem", "borehole", "branin", "exponential", "truss", "wing_weight"]
