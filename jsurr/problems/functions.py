"""Closed-form test functions from the surrogate and reliability literature."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.core.arguments import as_points
from jsurr.inputs.distributions import Gumbel, LogNormal, Normal, Uniform
from jsurr.inputs.joint import Inputs


class Problem(NamedTuple):
    """Call it on points of shape (m, d) or (d,), like a surrogate."""

    inputs: Inputs
    formula: Callable[..., Array]  # takes one array for each input

    def __call__(self, x: Any) -> Array:
        return self.formula(*jnp.asarray(as_points(x, len(self.inputs))).T)


def _box(**ranges: tuple[float, float]) -> dict[str, Uniform]:
    return {name: Uniform(low, high) for name, (low, high) in ranges.items()}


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


def _branin(x: Array, y: Array) -> Array:
    valley = y - 5.1 * x**2 / (4 * math.pi**2) + 5 * x / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * jnp.cos(x) + 10


def _lognormal_from_log(mean: float, std: float) -> LogNormal:
    own_mean = math.exp(mean + std**2 / 2)
    return LogNormal(own_mean, own_mean * math.sqrt(math.expm1(std**2)))


def exponential(dimension: int) -> Problem:
    """``exp(x1 + ... + xd)`` of standard normal inputs: a lognormal output with a heavy tail."""
    inputs = Inputs({f"x{j + 1}": Normal(0, 1) for j in range(dimension)})
    return Problem(inputs, lambda *columns: jnp.exp(sum(columns)))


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
)

# The weight of a light aircraft's wing in pounds. The sweep L is in degrees.
wing_weight = Problem(
    Inputs(
        _box(Sw=(150, 200), Wfw=(220, 300), A=(6, 10), L=(-10, 10), q=(16, 45), taper=(0.5, 1))
        | _box(tc=(0.08, 0.18), Nz=(2.5, 6), Wdg=(1700, 2500), Wp=(0.025, 0.08))
    ),
    _wing_weight,
)

# The flow of water between two aquifers, in cubic metres a year.
borehole = Problem(
    Inputs(
        {"rw": Normal(0.1, 0.0161812), "r": _lognormal_from_log(7.71, 1.0056)}
        | _box(Tu=(63070, 115600), Hu=(990, 1110), Tl=(63.1, 116), Hl=(700, 820))
        | _box(L=(1120, 1680), Kw=(9855, 12045))
    ),
    _borehole,
)

branin = Problem(Inputs(_box(x1=(-5, 10), x2=(0, 15))), _branin)
