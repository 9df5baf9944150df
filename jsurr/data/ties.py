"""Linear relations that inputs keep in every run, such as fractions that sum to 1."""

import itertools

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsurr.data.dependence import rounding_variance
from jsurr.errors import JsurrError
from jsurr.inputs.joint import Inputs

# Any few points lie on a plane, so a tie needs this many runs more than there are inputs.
SPARE_RUNS = 4
# Rounding gives an input that has no part in a tie less than this share of it.
INVOLVED = 1e-3
# Stated correlations describe a tie if they leave it less than this share of an input's variance.
DESCRIBED = 0.05


class Ties(eqx.Module):
    centre: Float[Array, " d"]
    low: Float[Array, " d"]
    high: Float[Array, " d"]
    breach: Float[Array, "d d"]  # from a step to the part of it that breaks the ties

    @classmethod
    def of(cls, x: Float[np.ndarray, "n d"], quantities: Bool[np.ndarray, " d"]) -> "Ties | None":
        """Among the ``quantities``: the directions in which runs vary only by their rounding."""
        places = np.flatnonzero(quantities & (np.ptp(x, axis=0) > 0))
        own = np.unique(x[:, places], axis=0)
        if len(places) < 2 or len(own) < len(places) + SPARE_RUNS:
            return None
        variances, directions = np.linalg.eigh(np.corrcoef(own.T))
        by_rounding = (rounding_variance(own) / own.var(axis=0)) @ directions**2
        normals = directions[:, variances <= 3 * by_rounding]
        if not normals.size:
            return None
        involved = np.sum(normals**2, axis=1) > INVOLVED
        places, normals = places[involved], np.linalg.qr(normals[involved])[0]
        spreads, breach = x[:, places].std(axis=0), np.zeros((x.shape[1], x.shape[1]))
        breach[np.ix_(places, places)] = normals @ normals.T * spreads / spreads[:, None]
        return cls(x.mean(axis=0), x.min(axis=0), x.max(axis=0), breach)  # pyright: ignore[reportArgumentType]

    @property
    def tied(self) -> Bool[Array, " d"]:
        return self.breach.diagonal() > 0

    def kept(self, points: Float[Array, "... d"]) -> Float[Array, "... d"]:
        """The nearest points that keep the ties, drawn in to the range of the runs."""
        centre, low, high, tied = (
            jnp.broadcast_to(each, points.shape)
            for each in (self.centre, self.low, self.high, self.tied)
        )
        steps = points - centre - (points - centre) @ self.breach
        room = jnp.where(steps > 0, high - centre, centre - low)
        overshoot = jnp.max(jnp.abs(steps) / jnp.where(tied, room, jnp.inf), axis=-1, keepdims=True)
        return jnp.where(tied, centre + steps / jnp.maximum(overshoot, 1.0), points)

    def direction(self, column: int) -> Float[np.ndarray, " d"]:
        """A unit step in one input, with the least steps in the others that keep the ties."""
        step = np.eye(len(self.centre))[column] - np.asarray(self.breach)[column]
        return step / step[column]


def reject_unstated_ties(x: Float[np.ndarray, "n d"], inputs: Inputs) -> None:
    """The runs would say nothing of nearly all the cases that ``inputs`` describes."""
    if (ties := Ties.of(x, np.ones(x.shape[1], bool))) is None:
        return
    spreads = np.where(ties.tied, x.std(axis=0), 1.0)
    projector = np.asarray(ties.breach) * spreads[:, None] / spreads
    stated = projector if inputs.copula is None else projector @ np.asarray(inputs.copula)
    if np.linalg.norm(stated, 2) ** 2 > DESCRIBED:
        names = list(itertools.compress(inputs.names, ties.tied))
        raise JsurrError(
            f"{', '.join(names)} keep a fixed sum or ratio in every run, but their distributions "
            f"let them vary apart. Remove one, such as {names[-1]}, from the distributions and "
            "the runs (--ignore), or add runs that vary them apart."
        )
