"""Which rows are held out together."""

from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jsurr.checks.values import as_count
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError

# Retuning a kernel model on every fold grows as n^4, and takes tens of seconds beyond this.
MAX_RUNS_FOR_LEAVE_ONE_OUT = 250
FALLBACK_FOLDS = 10
# Fewer groups than these leave a refit too little, so a fit's own folds then take single rows.
LEAST_INNER_GROUPS = 4


def as_folds(folds: int | None) -> int | None:
    return None if folds is None else as_count("folds", folds, 2)


def as_groups(groups: Any, rows: int) -> Int[np.ndarray, " rows"] | None:
    """Any labels, as 0, 1, 2 and so on."""
    if groups is None:
        return None
    if (groups := np.asarray(groups)).shape != (rows,):
        raise JsurrError(f"groups has shape {groups.shape}. Give {rows} labels.")
    return np.unique(groups.astype(str), return_inverse=True)[1]


def from_zero(labels: Int[Array, " n"]) -> Int[Array, " n"]:
    """The same groups with labels below n, which a subset of the rows may lack."""
    return jnp.searchsorted(jnp.sort(labels), labels).astype(int)


def first_of_each(labels: Int[Array, " n"], present: Bool[Array, " n"]) -> Int[Array, " n"]:
    """For each present row, the first present one with its label. An absent row gets itself."""
    rows = jnp.arange(len(labels))
    firsts = jax.ops.segment_min(jnp.where(present, rows, len(rows)), labels, len(rows))
    return jnp.where(present, firsts[labels], rows)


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
    groups: Int[Any, " rows"] | None  # labels below their own number; None for single rows

    @classmethod
    def of(cls, rows: int, folds: int | None, groups: Any = None) -> "Folds":
        groups = as_groups(groups, rows)
        sizes = np.ones(1, int) if groups is None else np.sort(np.bincount(groups))
        units, kind = (rows, "rows") if groups is None else (len(sizes), "groups")
        count = max(units, 2) if folds is None else as_count("folds", folds, 2)
        if count > units:
            raise JsurrError(f"{count} folds need at least {count} {kind}, not {units}.")
        most = -(-units // count)
        return cls(count, most if groups is None else int(sizes[-most:].sum()), groups)

    @classmethod
    def within_a_fit(cls, runs: Runs, folds: int | None) -> "Folds":
        """There the groups may be traced, so their number is unknown, and folds may be empty."""
        rows = len(runs.x)
        if runs.groups is None:
            return cls.of(rows, folds)
        labels = from_zero(runs.groups)
        count = jnp.sum(jnp.zeros(rows, bool).at[labels].max(runs.present))
        labels = jnp.where(count >= LEAST_INNER_GROUPS, labels, jnp.arange(rows))
        return cls(folds or max(2, min(rows, FALLBACK_FOLDS)), rows, labels)

    @property
    def single_rows(self) -> bool:
        return self.largest == 1 and self.groups is None

    def fold_of_row(self, present: Bool[Array, " n"]) -> Int[Array, " n"]:
        """Each present row's fold, as if the absent rows were deleted; -1 for the absent."""
        rows = jnp.arange(len(present))
        if self.single_rows:
            return jnp.where(present, rows, -1)
        leaders = rows
        if self.groups is not None:
            # Rows of padding have no label.
            groups = jnp.pad(self.groups, (0, len(rows) - len(self.groups)))
            leaders = first_of_each(groups, present)
        dealt = jnp.argsort(shuffled_order(present & (leaders == rows))) % self.count
        return jnp.where(present, dealt[leaders], -1)
