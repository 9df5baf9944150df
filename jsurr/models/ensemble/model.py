"""``Ensemble``: a weighted mean of models, weighted by their held-out errors."""

from collections.abc import Sequence

import equinox as eqx
import jax.numpy as jnp

from jsurr.checks.values import as_choice
from jsurr.core.fitting import as_models, fit_output
from jsurr.core.given import ModelOfRuns
from jsurr.core.model import Model
from jsurr.core.refits import held_out
from jsurr.data.folds import Folds, affordable_folds, as_folds
from jsurr.data.runs import Runs
from jsurr.models.ensemble.blend import Blend, usable
from jsurr.models.ensemble.weighting import RULES, normalised, weigh


class Ensemble(ModelOfRuns[Blend]):
    """The members' weighted mean. A member that cannot be fitted gets none.

    Args:
        members: any models.
        weighting: with ``E_i`` for member i's held-out RMSE, ``"press"`` is proportional to
            ``1 / (E_i + 0.05 mean(E))`` and ``"diagonal"`` to ``1 / E_i^2``. ``"best"`` takes one
            member, and ``"optimal"`` minimises the blend's held-out error over weights of at
            least 0. ``"equal"`` skips the cross-validation, as before ``blend.reweighted``.
        folds: how many folds give the held-out errors. None is leave-one-out up to 250 runs,
            and 10 folds beyond that or with ``groups``.
    """

    members: tuple[Model, ...]
    weighting: str = eqx.field(static=True)
    folds: int | None = eqx.field(static=True)

    def __init__(
        self, members: Sequence[Model], weighting: str = "press", *, folds: int | None = None
    ) -> None:
        self.members = as_models("Ensemble", members)
        self.weighting = as_choice("weighting", weighting, RULES)
        self.folds = as_folds(folds)

    def fit_runs(self, runs: Runs) -> Blend:
        members = [fit_output(model, runs) for model in self.members]
        labels = [model.label for model in self.members]
        if self.weighting == "equal":
            return Blend.of(labels, members, normalised(1.0 * usable(members)), None)
        folds = Folds.within_a_fit(runs, self.folds or affordable_folds(len(runs.y)))
        validations = [held_out(model, runs, folds) for model in self.members]
        members = [
            member.with_diagnostics(member.diagnostics.unless_failed(validation.diagnostics))
            for member, validation in zip(members, validations, strict=True)
        ]
        errors = jnp.stack([validation.errors for validation in validations])
        shares, rmse = weigh(self.weighting, errors, runs.filled()[2], usable(members))
        return Blend.of(labels, members, shares, rmse)

    def workspace(self, runs: int, dimension: int) -> int:
        # Each fit holds a batch of its members' refits.
        return runs * max(member.workspace(runs, dimension) for member in self.members)
