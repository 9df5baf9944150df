"""Blocks and slices of rows, taken so that a new number of rows compiles no new program."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jsurr.runtime.batching import batch_floats
from jsurr.runtime.strategies import is_outermost

# Fewer rows than these take no less time.
SMALLEST_BLOCK = 16
# Many points are cut into at most this many blocks, so the padding adds at most a quarter.
MOST_BLOCKS = 8


def in_blocks(function: Callable[[Any], Any], points: Any, floats_per_point: int) -> Any:
    """``function(points)``, for a compiled function that treats each row on its own.

    Its results have a row for each point. They are cut and joined by NumPy, since JAX would
    compile each of those steps for each shape too.
    """
    if points.ndim != 2 or len(points) <= 1 or not is_outermost():
        return function(points)
    count, size = len(points), _block_size(len(points), floats_per_point)
    if count == size:
        return function(points)
    points = np.asarray(points)
    results = [function(_padded(points[row : row + size], size)) for row in range(0, count, size)]
    return jax.tree.map(lambda *parts: jax.device_put(np.concatenate(parts)[:count]), *results)


def first_rows(array: Any, count: int, axis: int = 0) -> jax.Array:
    """The first ``count`` entries along ``axis``, as rows."""
    if is_outermost():
        return jax.device_put(np.moveaxis(np.asarray(array), axis, 0)[:count])
    return jnp.moveaxis(array, axis, 0)[:count]


def row_of(tree: Any, row: Any) -> Any:
    as_array = np.asarray if is_outermost() else jnp.asarray
    return jax.tree.map(lambda leaf: as_array(leaf)[row], tree)


def _padded(rows: np.ndarray, size: int) -> np.ndarray:
    """The rows, and then the last one again."""
    return rows if len(rows) == size else rows.take(np.arange(size), axis=0, mode="clip")


def _power_of_two_above(count: int) -> int:
    return 1 << (count - 1).bit_length()


def _block_size(count: int, floats_per_point: int) -> int:
    whole = _power_of_two_above(count)
    # Smaller blocks would lose more by their calls than they save in padding.
    worth_a_call = _power_of_two_above(batch_floats() // floats_per_point) // 2
    return max(SMALLEST_BLOCK, whole // MOST_BLOCKS, min(whole, worth_a_call))
