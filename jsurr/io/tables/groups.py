"""Which of a table's runs are held out together."""

import itertools

import numpy as np

from jsurr.data.families import LEAST_FAMILIES, families, swept_inputs
from jsurr.errors import JsurrError
from jsurr.io.tables.cells import level_key
from jsurr.io.tables.columns import Columns
from jsurr.io.tables.table import Table


def read_groups(columns: Columns, names: list[str], table: Table) -> tuple[np.ndarray, list[str]]:
    """Each run's label, from the columns ``names`` or else from the inputs; and what to remark."""
    if [name.casefold() for name in names] == ["none"]:
        return np.unique(table.x, axis=0, return_inverse=True)[1].ravel(), []
    labels = _from_columns(columns, names) if names else families(table.x)
    swept = list(itertools.compress(table.inputs, swept_inputs(table.x, labels)))
    if names or not swept:
        return labels, []
    return labels, [
        f"The runs come in {labels.max() + 1} families, each a sweep of {', '.join(swept)}. The "
        "model is tested on whole families, and within them."
    ]


def _from_columns(columns: Columns, names: list[str]) -> np.ndarray:
    cells = (map(level_key, column.cells) for column in columns.find(names))
    known: dict[tuple, int] = {}
    labels = np.array([known.setdefault(key, len(known)) for key in zip(*cells, strict=True)])
    if len(known) < LEAST_FAMILIES:
        raise JsurrError(
            f"{columns.place}: --group {', '.join(names)} makes {len(known)} families, and testing "
            f"a model takes at least {LEAST_FAMILIES}. Add families, or leave out --group."
        )
    return labels
