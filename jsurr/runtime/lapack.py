"""Factorisations and triangular solves that, on a CPU, take a batch one matrix at a time.

Given a batch, jaxlib 0.10 and 0.11 block one of XLA's threads until the others have worked
through it. When every thread does so at once, as for an ensemble under ``vmap``, they hang.
The platform is chosen when a program is lowered, so one trace serves a CPU and a GPU.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax.custom_batching import custom_vmap, sequential_vmap
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array, Float


def one_at_a_time(function: Callable[..., Any], *matrices: Array) -> Any:
    """``function(*matrices)``, with no derivative."""
    guarded = custom_vmap(function)

    @guarded.def_vmap
    def _(size: int, is_batched: list[bool], *batches: Array) -> tuple[Any, Any]:
        axes = tuple(0 if each else None for each in is_batched)
        looped, at_once = jax.vmap(sequential_vmap(function), axes), jax.vmap(function, axes)
        results = jax.lax.platform_dependent(*batches, cpu=looped, default=at_once)
        return results, jax.tree.map(lambda _: True, results)

    return guarded(*jax.lax.stop_gradient(matrices))


def triangle_of_qr(matrix: Float[Array, "n k"]) -> Float[Array, "k k"]:
    return one_at_a_time(functools.partial(jnp.linalg.qr, mode="r"), matrix)


def eigenpairs(matrix: Float[Array, "k k"]) -> tuple[Array, Array]:
    """Of a symmetric matrix, least first, with no derivative."""
    return one_at_a_time(functools.partial(jnp.linalg.eigh, symmetrize_input=False), matrix)


def solve_square(matrix: Float[Array, "k k"], vector: Float[Array, " k"]) -> Float[Array, " k"]:
    def by(factor: Array) -> Callable[..., Array]:
        return lambda _, vector: one_at_a_time(jnp.linalg.solve, factor, vector)

    return jax.lax.custom_linear_solve(lambda z: matrix @ z, vector, by(matrix), by(matrix.T))


@jax.custom_jvp
def cholesky(matrix: Float[Array, "n n"]) -> Float[Array, "n n"]:
    """The lower factor of a symmetric matrix, or NaN."""
    return one_at_a_time(functools.partial(jax.lax.linalg.cholesky, symmetrize_input=False), matrix)


@cholesky.defjvp
def _cholesky_tangent(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    factor = cholesky(*primals)
    inner = solve_lower(factor, solve_lower(factor, tangents[0]).T)
    return factor, factor @ (inner * (jnp.tri(len(factor)) - jnp.eye(len(factor)) / 2))


def solve_lower(factor: Float[Array, "n n"], values: Array, transposed: bool = False) -> Array:
    """``L^-1 values``, or ``L'^-1 values``, for a vector or a matrix."""
    columns = jnp.reshape(values, (len(factor), -1))
    return _SOLVE.bind(factor, columns, transposed=transposed).reshape(values.shape)


def solve_cholesky(factor: Float[Array, "n n"], values: Array) -> Array:
    """``(L L')^-1 values``."""
    return solve_lower(factor, solve_lower(factor, values), transposed=True)


def _solve(factor: Array, columns: Array, *, transposed: bool) -> Array:
    settings = {"left_side": True, "lower": True, "transpose_a": transposed}
    return jax.lax.linalg.triangular_solve(factor, columns, **settings)


def _solve_in_turn(factor: Array, columns: Array, *, transposed: bool) -> Array:
    if factor.ndim == 2:
        return _solve(factor, columns, transposed=transposed)
    return jax.lax.map(lambda own: _solve_in_turn(*own, transposed=transposed), (factor, columns))


def _by_factor(change: Array, solution: Array, factor: Array, _: Array, *, transposed: bool) -> Any:
    change = jnp.tril(change).mT if transposed else jnp.tril(change)
    return -_SOLVE.bind(factor, change @ solution, transposed=transposed)


def _by_columns(change: Array, _: Array, factor: Array, __: Array, *, transposed: bool) -> Any:
    return _SOLVE.bind(factor, change, transposed=transposed)


def _transposed(cotangent: Any, factor: Array, _: Any, *, transposed: bool) -> list[Any]:
    return [None, _SOLVE.bind(factor, ad.instantiate_zeros(cotangent), transposed=not transposed)]


def _batched(batch: Any, operands: Any, axes: Any, *, transposed: bool) -> tuple[Array, int | None]:
    (factor, columns), solve = operands, functools.partial(_SOLVE.bind, transposed=transposed)
    if axes[0] is not None:
        pairs = zip(operands, axes, strict=True)
        return solve(*(batching.bdim_at_front(*pair, batch.size) for pair in pairs)), 0
    if axes[1] is None:
        return solve(factor, columns), None
    # One factor serves the whole batch, as more columns.
    columns = jnp.moveaxis(columns, axes[1], -2)
    solutions = solve(factor, jax.lax.collapse(columns, columns.ndim - 2))
    return solutions.reshape(columns.shape), columns.ndim - 2


# A primitive, since JAX cannot transpose a function that has a batching rule of its own.
# Its two operands have the same leading axes.
_SOLVE = Primitive("solve_lower")
_SOLVE.def_impl(_solve_in_turn)
_SOLVE.def_abstract_eval(lambda factor, columns, transposed: columns)
mlir.register_lowering(_SOLVE, mlir.lower_fun(_solve, multiple_results=False))
mlir.register_lowering(
    _SOLVE, mlir.lower_fun(_solve_in_turn, multiple_results=False), platform="cpu"
)
ad.defjvp2(_SOLVE, _by_factor, _by_columns)
ad.primitive_transposes[_SOLVE] = _transposed
batching.fancy_primitive_batchers[_SOLVE] = _batched
