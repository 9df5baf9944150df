"""Design problems. The first output is the cost, and the others are to be limited."""

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.inputs.distributions import Normal
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Design
from jsurr.problems.functions import truss
from jsurr.problems.problem import Problem

BEAM_LENGTH = 100.0
# The truss has 11 chords of 4 m, and 12 diagonals of 2 sqrt(2) m.
CHORD_LENGTH, DIAGONAL_LENGTH, STEEL_DENSITY = 44.0, 24 * 2**0.5, 7850.0


def _cantilever(width: Array, height: Array, modulus: Array, side: Array, down: Array) -> Array:
    area = width * height
    stress = 6 * BEAM_LENGTH * (down / height + side / width) / area
    tip = 4 * BEAM_LENGTH**3 * jnp.hypot(down / height**2, side / width**2) / (modulus * area)
    return jnp.stack([area, stress, tip], axis=-1)


def _sized_truss(*columns: Array) -> Array:
    mass = STEEL_DENSITY * (CHORD_LENGTH * columns[2] + DIAGONAL_LENGTH * columns[3])
    return jnp.stack([mass, truss.formula(*columns)], axis=-1)


# A beam's cross-section, largest stress and tip deflection, in inches and pounds.
cantilever = Problem(
    Inputs(
        {
            "width": Design(1.5, 4),
            "height": Design(2, 5),
            "E": Normal(2.9e7, 1.45e6),
            "side_load": Normal(500, 100),
            "down_load": Normal(1000, 100),
        }
    ),
    _cantilever,
)

# The mass and the deflection of the truss, whose two bar areas are to be chosen. SI units.
sized_truss = Problem(
    Inputs(
        dict(zip(truss.inputs.names, truss.inputs.distributions, strict=True))
        | {"A1": Design(1e-3, 4e-3), "A2": Design(4e-4, 2e-3)}
    ),
    _sized_truss,
)
