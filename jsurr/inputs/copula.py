"""From correlations between named pairs to a Gaussian copula."""

from collections.abc import Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from jsurr.checks.values import as_choice, as_number, is_traced
from jsurr.errors import JsurrError

_EXAMPLE = 'correlation takes pairs of input names: {("a", "b"): 0.5}.'


def copula_factor(names: tuple[str, ...], correlation: Mapping[tuple[str, str], float]) -> Any:
    """The Cholesky factor of the correlation matrix, or None if it is the identity."""
    if not isinstance(correlation, Mapping):
        raise JsurrError(_EXAMPLE)
    places, values, seen = [], [], set()
    for pair, value in correlation.items():
        if not isinstance(pair, tuple) or len(pair) != 2 or pair[0] == pair[1]:
            raise JsurrError(f"{_EXAMPLE} {pair!r} is not a pair of two names.")
        if frozenset(pair) in seen:
            raise JsurrError(f"The correlation of {pair!r} is given twice. Give it once.")
        seen.add(frozenset(pair))
        places.append([names.index(as_choice("A name in correlation", n, names)) for n in pair])
        subject = f"The correlation of {pair!r}"
        values.append(as_number(subject, value, lambda r: abs(r) < 1, "inside (-1, 1)"))
    matrix, (i, j) = np.eye(len(names)), np.array(places, int).reshape(-1, 2).T
    if is_traced(values):
        traced = jnp.zeros(matrix.shape).at[i, j].set(jnp.asarray(values))
        return jnp.linalg.cholesky(matrix + traced + traced.T)
    matrix[i, j] = matrix[j, i] = values
    if np.count_nonzero(matrix) == len(names):
        return None
    try:
        return np.linalg.cholesky(matrix)
    except np.linalg.LinAlgError:
        raise JsurrError(
            "No inputs can have all these correlations at once: their matrix is not positive "
            "definite. Pairs that are not listed count as 0, so list those too, or weaken some."
        ) from None
