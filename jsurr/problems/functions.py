"""Closed-form test functions from the sensitivity and reliability literature."""

import math
from statistics import NormalDist

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.inputs.distributions import Gumbel, LogNormal, Normal
from jsurr.inputs.joint import Inputs
from jsurr.problems.problem import Problem, Reference, box


def _truss(e1: Array, e2: Array, a1: Array, a2: Array, *loads: Array) -> Array:
    """Virtual work: the chords' share of the deflection, plus the diagonals'."""
    chords = sum(arm * load for arm, load in zip((36, 100, 140, 140, 100, 36), loads, strict=True))
    diagonals = sum(arm * load for arm, load in zip((1, 3, 5, 5, 3, 1), loads, strict=True))
    return chords / (e1 * a1) + 2 * math.sqrt(2) * diagonals / (e2 * a2)


def _wing_weight(*columns: Array) -> Array:
    area, fuel, aspect, sweep, pressure, taper, thickness, load_factor, gross, paint = columns
    cosine = jnp.cos(jnp.radians(sweep))
    planform = area**0.758 * (aspect / cosine**2) ** 0.6 * taper**0.04
    loading = fuel**0.0035 * pressure**0.006 * (load_factor * gross) ** 0.49
    return 0.036 * planform * loading * (100 * thickness / cosine) ** -0.3 + area * paint


def _borehole(*columns: Array) -> Array:
    radius, reach, upper, upper_head, lower, lower_head, length, conductivity = columns
    resistance = jnp.log(reach / radius) * (1 + upper / lower)
    resistance += 2 * length * upper / (radius**2 * conductivity)
    return 2 * math.pi * upper * (upper_head - lower_head) / resistance


def _ishigami(x1: Array, x2: Array, x3: Array) -> Array:
    return jnp.sin(x1) * (1 + 0.1 * x3**4) + 7 * jnp.sin(x2) ** 2


def _four_branch(x1: Array, x2: Array) -> Array:
    along, across = jnp.abs(x1 + x2) / 2**0.5, jnp.abs(x1 - x2)
    return 3 + jnp.maximum(along - 3 - 0.1 * across**2, across - 6 / 2**0.5)


def exponential(dimension: int) -> Problem:
    """``exp(x1 + ... + xd)`` of standard normal inputs: a lognormal output with a heavy tail."""
    inputs = Inputs({f"x{j + 1}": Normal(0, 1) for j in range(dimension)})
    mean, log_std, normal = math.exp(dimension / 2), math.sqrt(dimension), NormalDist()
    scores = {level: normal.inv_cdf(level) for level in (0.9, 0.95, 0.99)}
    reference = Reference(
        mean=mean,
        std=mean * math.sqrt(math.expm1(dimension)),
        quantile={level: math.exp(log_std * z) for level, z in scores.items()},
        avar={level: mean * normal.cdf(log_std - z) / (1 - level) for level, z in scores.items()},
    )
    return Problem(inputs, lambda *columns: jnp.exp(sum(columns)), reference)


# The mid-span deflection in metres, positive downward, of a truss of 23 bars. SI units.
truss = Problem(
    Inputs(
        {
            "E1": LogNormal(2.1e11, 2.1e10),
            "E2": LogNormal(2.1e11, 2.1e10),
            "A1": LogNormal(2e-3, 2e-4),
            "A2": LogNormal(1e-3, 1e-4),
            **{f"P{j}": Gumbel(5e4, 7.5e3) for j in range(1, 7)},
        }
    ),
    _truss,
    Reference(
        mean=0.07940062,
        std=0.01108378,
        quantile={0.9: 0.093972, 0.95: 0.098980, 0.99: 0.10924},
        avar={0.9: 0.100775, 0.95: 0.10532, 0.99: 0.11496},
        failure_probability={0.10: 4.306e-2, 0.11: 8.810e-3, 0.12: 1.519e-3, 0.14: 3.36e-5},
        total_sobol=(0.371, 0.0126, 0.371, 0.0126, 0.0048, 0.0375, 0.0776, 0.0776, 0.0375, 0.0048),
    ),
)

# The weight of a light aircraft's wing in pounds. The sweep L is in degrees.
wing_weight = Problem(
    Inputs(
        box(Sw=(150, 200), Wfw=(220, 300), A=(6, 10), L=(-10, 10), q=(16, 45), taper=(0.5, 1))
        | box(tc=(0.08, 0.18), Nz=(2.5, 6), Wdg=(1700, 2500), Wp=(0.025, 0.08))
    ),
    _wing_weight,
    Reference(
        mean=268.075,
        std=48.082,
        quantile={0.9: 332.7},
        avar={0.9: 358.6},
        total_sobol=(0.1279, 0.0, 0.2260, 0.0005, 0.0001, 0.0019, 0.1451, 0.4197, 0.0876, 0.0034),
    ),
)

# The flow of water between two aquifers, in cubic metres a year.
borehole = Problem(
    Inputs(
        {"rw": Normal(0.1, 0.0161812), "r": LogNormal.from_log(7.71, 1.0056)}
        | box(Tu=(63070, 115600), Hu=(990, 1110), Tl=(63.1, 116), Hl=(700, 820))
        | box(L=(1120, 1680), Kw=(9855, 12045))
    ),
    _borehole,
    Reference(73.739, 28.596, total_sobol=(0.6939, 0.0, 0.0, 0.1061, 0.0, 0.1061, 0.1028, 0.0251)),
)

ishigami = Problem(
    Inputs(box(**{f"x{j}": (-math.pi, math.pi) for j in (1, 2, 3)})),
    _ishigami,
    Reference(
        mean=3.5,
        std=math.sqrt(13.8445879407),
        first_sobol=(0.3139051911, 0.4424111448, 0.0),
        total_sobol=(0.5575888552, 0.4424111448, 0.2436836641),
    ),
)

# A series system with four ways to fail, each when the output exceeds 3.
four_branch = Problem(
    Inputs({"x1": Normal(0, 1), "x2": Normal(0, 1)}),
    _four_branch,
    Reference(failure_probability={3.0: 4.457e-3}),
)
