"""Which rows are held out together."""

from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_count

# Retuning a kernel model on every fold grows as n^4, and takes tens of seconds beyond this.
MAX_RUNS_FOR_LEAVE_ONE_OUT = 250
FALLBACK_FOLDS = 10


def as_folds(folds: int | None) -> int | None:
    return None if folds is None else as_count("folds", folds, 2)


def affordable_folds(runs: int) -> int | None:
    """None, meaning leave-one-out, while that is affordable; else a number of folds."""
    return None if runs <= MAX_RUNS_FOR_LEAVE_ONE_OUT else FALLBACK_FOLDS


def _shuffle_keys(count: int) -> np.ndarray:
    """Tables are often sorted or periodic. A longer list of these keys extends a shorter one."""
    return np.random.default_rng(0).random(count)


def shuffled_order(present: Bool[Array, " n"]) -> Int[Array, " n"]:
    """The present rows, shuffled as if the absent ones were deleted, and then the absent."""
    keys = jnp.asarray(_shuffle_keys(len(present)))[jnp.cumsum(present) - 1]
    return jnp.argsort(jnp.where(present, keys, jnp.inf))


class Folds(eqx.Module):
    count: int = eqx.field(static=True)
    largest: int = eqx.field(static=True)
    labels: Int[np.ndarray, " n"] | None  # None: the present rows are dealt out evenly

    @classmethod
    def of(cls, rows: int, folds: int | None, groups: Any = None) -> "Folds":
        units, kind, group_of_row = rows, "rows", None
        if groups is not None:
            groups = np.asarray(groups)
            if groups.shape != (rows,):
                raise JsurrError(f"groups has shape {groups.shape}. Give {rows} labels.")
            distinct, group_of_row = np.unique(groups.astype(str), return_inverse=True)
            units, kind = len(distinct), "groups"
        count = max(units, 2) if folds is None else as_count("folds", folds, 2)
        if count > units:
            raise JsurrError(f"{count} folds need at least {count} {kind}, not {units}.")
        if group_of_row is None:
            return cls(count, -(-rows // count), None)
        labels = np.argsort(_shuffle_keys(units))[group_of_row] % count
        return cls(count, int(np.bincount(labels).max()), labels)

    @property
    def single_rows(self) -> bool:
        return self.largest == 1

    def fold_of_row(self, present: Bool[Array, " n"]) -> Int[Array, " n"]:
        """Each present row's fold, as if the absent rows were deleted; -1 for the absent."""
        rows = len(present)
        if self.labels is not None:
            labels = self.labels
        elif self.single_rows:
            labels = jnp.arange(rows)
        else:
            labels = jnp.argsort(shuffled_order(present)) % self.count
        return jnp.where(present, labels, -1)
