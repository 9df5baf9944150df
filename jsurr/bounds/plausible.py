"""The values that an input's distribution allows its runs. Others point to a mistake in units."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsurr.inputs.joint import Inputs
from jsurr.runtime.compiling import compiled

# A design may reach to this normal score, beyond which lies a probability of 1e-12...
FURTHEST_SCORE = 7
# ...or over a box of six standard deviations each way, even where the distribution has ended.
WIDEST_BOX = 6.1
# All but 0.3 % of the probability lies within this normal score.
USUAL_SCORE = 3
_SCORES = np.arange(-FURTHEST_SCORE, FURTHEST_SCORE + 0.1, 0.25)


class Plausible(NamedTuple):
    """For each input."""

    least: Float[Array, " d"]
    most: Float[Array, " d"]
    usual_low: Float[Array, " d"]
    usual_high: Float[Array, " d"]

    def far_outside(self, x: Float[Array, "n d"]) -> Bool[Array, "n d"]:
        return (x < self.least[None]) | (x > self.most[None])

    def missed_by(self, x: Float[Array, "n d"]) -> Bool[Array, " d"]:
        """The inputs whose runs all lie to one side of the usual values."""
        return (x.max(axis=0) < self.usual_low) | (x.min(axis=0) > self.usual_high)


@compiled(light=True)
def plausible_values(inputs: Inputs) -> Plausible:
    values = jax.lax.stop_gradient(inputs).from_own_scores(np.tile(_SCORES[:, None], len(inputs)))
    masses = np.exp(-(_SCORES**2) / 2) / np.sum(np.exp(-(_SCORES**2) / 2))
    mean = masses @ values
    reach = WIDEST_BOX * jnp.sqrt(masses @ (values - mean[None]) ** 2)
    low, high = values[np.abs(_SCORES) == USUAL_SCORE]
    return Plausible(
        jnp.fmin(values[0], mean - reach), jnp.fmax(values[-1], mean + reach), low, high
    )
