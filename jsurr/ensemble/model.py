"""``Ensemble``: a weighted mean of models, weighted by their held-out errors."""

from collections.abc import Sequence

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Scalar

from jsurr.core.cross_validation import held_out, root_mean_square
from jsurr.core.fitting import as_model, fit_output
from jsurr.core.folds import Folds, affordable_folds
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate
from jsurr.ensemble.weighting import press_weights
from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_count


class Blend(Surrogate):
    members: tuple[Surrogate, ...]
    weights: Float[Array, " k"]  # in the members' order; 0 for one that failed
    member_rmse: Float[Array, " k"]  # PRESS_RMS; 0 for one that failed

    @property
    def dimension(self) -> int:
        return self.members[0].dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        values = jnp.stack([member.value(point) for member in self.members])
        return self.weights @ jnp.where(self.weights > 0, values, 0.0)


class Ensemble(Model):
    """The members' weighted mean, with PRESS weights. A member that cannot be fitted gets none.

    Args:
        members: any models.
        folds: how many folds give the held-out errors. None is leave-one-out up to 250 runs,
            and 10 folds beyond.
    """

    members: tuple[Model, ...]
    folds: int | None = eqx.field(static=True)

    def __init__(self, members: Sequence[Model], *, folds: int | None = None) -> None:
        if not isinstance(members, Sequence) or not members:
            raise JsurrError("Ensemble takes a list of models, such as [js.Kriging(), js.RBF()].")
        self.members = tuple(map(as_model, members))
        self.folds = None if folds is None else as_count("folds", folds, 2)

    def train(self, x: Array, y: Array, weights: Array) -> Blend:
        folds = Folds.of(len(y), self.folds or affordable_folds(len(y)))
        members, errors = [], []
        for model in self.members:
            member = fit_output(model, x, y, weights)
            validation = held_out(model, x, y, weights, folds)
            diagnostics = member.diagnostics.unless_failed(validation.diagnostics)
            member = eqx.tree_at(lambda fitted: fitted.diagnostics, member, diagnostics)
            members.append(jax.tree.map(_finite_or_zero, member))
            errors.append(jnp.where(diagnostics.ok, validation.errors, 0.0))
        reports = jax.tree.map(lambda *each: jnp.stack(each), *(m.diagnostics for m in members))
        rmse = root_mean_square(jnp.stack(errors), weights)
        shares = press_weights(rmse, reports.ok)
        leader = jax.tree.map(lambda leaf: leaf[jnp.argmax(shares)], reports)
        return Blend(leader, tuple(members), shares, rmse)

    def workspace(self, runs: int, dimension: int) -> int:
        # Each fit holds a batch of its members' refits.
        return runs * max(member.workspace(runs, dimension) for member in self.members)


def _finite_or_zero(leaf: Array) -> Array:
    return jnp.where(jnp.isfinite(leaf), leaf, 0.0)
