"""``Auto``: a portfolio that suits the runs, blended by how well each member predicts them."""

from typing import Any

import jax.numpy as jnp
from jaxtyping import Array

from jsurr.core.fitting import fit_output
from jsurr.core.model import Model
from jsurr.data.redundancy import without_copies
from jsurr.data.runs import Runs
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.ensemble.blend import Blend, usable
from jsurr.models.ensemble.weighting import merits, normalised
from jsurr.models.gp.inducing import Inducing
from jsurr.models.gp.kriging import Kriging
from jsurr.models.gp.tuning import TUNING_RUNS
from jsurr.models.gp.warped_kriging import WarpedKriging
from jsurr.models.polynomial.sparse_pce import SparsePCE

# Beyond this, exact kernel models take minutes and gigabytes.
MOST_EXACT_RUNS = 3000
# Beyond this, a second warped member doubles the time for little gain.
MANY_INPUTS = 25
# A member with twice the error of the best gets a sixteenth of its weight...
SHARPNESS = 4
# ...less this, so that one with over 2.7 times the error gets none, however wild it is elsewhere.
CUT_OFF = 0.02


class Auto(Model[Blend]):
    """The model to use when you do not know which suits. It has nothing to tune.

    It blends Kriging, Kriging on warped inputs and output, and a sparse PCE. The warps include
    the logarithm. The members are weighted by a quick, optimistic form of leave-one-out;
    ``cross_validate(Auto(), x, y)`` repeats all of that in each fold, and gives the honest error.

    Args:
        inputs: the distributions, if known. They give the sparse PCE its polynomials.
    """

    inputs: Inputs | None

    def __init__(self, inputs: Inputs | None = None) -> None:
        self.inputs = None if inputs is None else as_inputs(inputs)

    def portfolio(self, runs: int, dimension: int) -> list[Any]:
        kernels = ("gaussian", "matern52") if dimension <= MANY_INPUTS else ("gaussian",)
        processes = [WarpedKriging(kernel, tuning_runs=TUNING_RUNS) for kernel in kernels]
        processes = [*processes, Kriging("matern52", tuning_runs=TUNING_RUNS)]
        return [
            *(each if runs <= MOST_EXACT_RUNS else Inducing(each) for each in processes),
            SparsePCE(self.inputs),
        ]

    def train(self, x: Array, y: Array, weights: Array) -> Blend:
        models = self.portfolio(*x.shape)
        # A copy of a run would predict it perfectly when it is left out.
        weights = normalised(weights * without_copies(x, y, weights > 0))
        members = [fit_output(model, Runs(x, y, weights)) for model in models]
        errors = jnp.stack(
            [
                model.screening_error(member, x, y, weights)
                for model, member in zip(models, members, strict=True)
            ]
        )
        sound = usable(members) & jnp.isfinite(errors)
        scores = merits(jnp.where(sound, errors, 0.0), sound) ** SHARPNESS
        return Blend.of(models, members, normalised(jnp.maximum(scores - CUT_OFF, 0.0)), None)

    def workspace(self, runs: int, dimension: int) -> int:
        return sum(model.workspace(runs, dimension) for model in self.portfolio(runs, dimension))
