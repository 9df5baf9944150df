"""Weighted least squares that survives dependent columns and has exact gradients."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsurr.numerics.inverses import inverse_upper
from jsurr.numerics.scaling import safe_sqrt
from jsurr.runtime.lapack import cholesky, triangle_of_qr

# A column counts as dependent when less than this much of it is new. Rounding stays far below.
RANK_TOLERANCE = 1e-9
# Stacked under the columns before QR, so that a dependent one cannot disturb those after it.
RIDGE = RANK_TOLERANCE / 100


class Orthonormal(NamedTuple):
    """``columns = matrix @ transform`` are orthonormal under the weights, or zero if not kept."""

    columns: Float[Array, "n k"]
    transform: Float[Array, "k k"]
    kept: Bool[Array, " k"]


class _Triangle(NamedTuple):
    factor: Float[Array, "k k"]
    column_scales: Float[Array, " k"]
    kept: Bool[Array, " k"]


def _triangularise(matrix: Float[Array, "n k"], weights: Float[Array, " n"]) -> _Triangle:
    weighted = jax.lax.stop_gradient(matrix * jnp.sqrt(weights)[:, None])
    # Small columns stay small: scaling one up would turn rounding into a term.
    scales = 1 / jnp.maximum(1.0, jnp.linalg.norm(weighted, axis=0))
    ridge = RIDGE * jnp.eye(matrix.shape[1])
    factor = triangle_of_qr(jnp.vstack([weighted * scales[None], ridge]))
    kept = jnp.linalg.norm(inverse_upper(factor), axis=0) < 1 / RANK_TOLERANCE
    return _Triangle(factor, scales, kept)


def independent_columns(
    matrix: Float[Array, "n k"], weights: Float[Array, " n"]
) -> Bool[Array, " k"]:
    """Which columns, of size about 1, are not combinations of those before them."""
    return _triangularise(matrix, weights).kept


def orthonormalise(matrix: Float[Array, "n k"], weights: Float[Array, " n"]) -> Orthonormal:
    """Gram-Schmidt in effect: the transform is upper triangular, and dependent columns drop.

    QR only supplies a preconditioner. The result does not depend on it, so gradients pass
    through one well-conditioned Cholesky factor and never through a singular QR.
    """
    factor, scales, kept = _triangularise(matrix, weights)
    dropped = jnp.diag(jnp.where(kept, 0.0, 1.0))
    factor = triangle_of_qr(jnp.vstack([jnp.where(kept[None], factor, 0.0), dropped]))
    factor *= jnp.sign(jnp.diag(factor))[:, None]
    rough = jnp.where(jnp.outer(kept, kept), scales[:, None] * inverse_upper(factor), 0.0)
    columns = matrix @ rough
    gram = columns.T @ (weights[:, None] * columns) + dropped
    polish = inverse_upper(cholesky(gram).T)
    return Orthonormal(columns @ polish, rough @ polish, kept)


def leave_one_out_errors(
    basis: Orthonormal, y: Float[Array, " n"], weights: Float[Array, " n"]
) -> Float[Array, " n"]:
    """The errors of n least-squares refits, ``r_i / (1 - h_ii)``."""
    columns, transform, _ = basis
    rows, terms = columns.shape
    coordinates = (weights * y) @ columns
    residuals = y - columns @ coordinates
    leverages = weights * jnp.sum(columns**2, axis=1)

    # At most k leverages are near 1, where 1 - h cancels. For these, form the column of I - H.
    _, risky = jax.lax.top_k(leverages, min(rows, terms))
    risky_columns, risky_weights = columns[risky], weights[risky]
    impulses = jax.nn.one_hot(risky, rows, dtype=float)
    complement = impulses - (risky_weights[:, None] * risky_columns) @ columns.T
    slack = complement**2 @ weights
    pivotal = slack <= RANK_TOLERANCE**2 * risky_weights
    regular_errors = complement @ (weights * residuals) / jnp.where(pivotal, 1.0, slack)

    # Without a pivotal row the rank falls, and the refit drops the last term that the row touches.
    sizes = jnp.abs(risky_columns) * safe_sqrt(risky_weights)[:, None]
    last = jnp.argmax(jnp.where(sizes > RANK_TOLERANCE, jnp.arange(terms)[None], -1), axis=1)
    entries = jnp.sum(transform[last] * risky_columns, axis=1)
    pivotal_errors = (transform @ coordinates)[last] * jnp.sum(risky_columns**2, axis=1)
    pivotal_errors /= jnp.where(pivotal & (entries != 0), entries, 1.0)

    errors = residuals / (1 - leverages.at[risky].set(0.0))
    return errors.at[risky].set(jnp.where(pivotal, pivotal_errors, regular_errors))
