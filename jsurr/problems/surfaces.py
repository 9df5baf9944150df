"""Functions of two inputs from the optimisation literature."""

import math
from collections.abc import Callable
from functools import partial

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.inputs.joint import Inputs
from jsurr.problems.problem import Problem, Reference, box


def _branin(x: Array, y: Array) -> Array:
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * jnp.cos(x) + 10


def _camelback(x: Array, y: Array) -> Array:
    return (4 - 2.1 * x**2 + x**4 / 3) * x**2 + x * y + (4 * y**2 - 4) * y**2


def _goldstein_price(x: Array, y: Array) -> Array:
    u, v = x + y, 2 * x - 3 * y
    return (1 + (u + 1) ** 2 * (19 - 14 * u + 3 * u**2)) * (30 + v**2 * (18 - 16 * v + 3 * v**2))


def _quartic(x: Array, y: Array) -> Array:
    return x**4 / 4 - x**2 / 2 + x / 10 + y**2 / 2


def _shubert(penalty: float, x: Array, y: Array) -> Array:
    along_x, along_y = (sum(i * jnp.cos((i + 1) * t + i) for i in range(1, 6)) for t in (x, y))
    return along_x * along_y + penalty * ((x + 1.42513) ** 2 + (y + 0.80032) ** 2)


def _surface(
    formula: Callable[..., Array], minimum: float, **ranges: tuple[float, float]
) -> Problem:
    return Problem(Inputs(box(**ranges)), formula, Reference(minimum=minimum))


branin = _surface(_branin, 0.397887358, x1=(-5, 10), x2=(0, 15))
camelback = _surface(_camelback, -1.031628453, x1=(-3, 3), x2=(-2, 2))
goldstein_price = _surface(_goldstein_price, 3.0, x1=(-2, 2), x2=(-2, 2))
quartic = _surface(_quartic, -0.352386074, x1=(-10, 10), x2=(-10, 10))
shubert, penalised_shubert_1, penalised_shubert_2 = (
    _surface(partial(_shubert, penalty), -186.730908831, x1=(-10, 10), x2=(-10, 10))
    for penalty in (0.0, 0.5, 1.0)
)
