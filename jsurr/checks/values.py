"""Checks of arrays and settings. Shapes always raise; values only when they are concrete."""

from collections.abc import Callable, Collection, Iterable
from numbers import Integral
from types import UnionType
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.core import Tracer

from jsurr.errors import JsurrError

Numbers = np.ndarray | jax.Array


def is_traced(*trees: Any) -> bool:
    return any(isinstance(leaf, Tracer) for leaf in jax.tree.leaves(trees))


def as_floats(name: str, values: Any) -> Numbers:
    """A float64 NumPy array, or a JAX one if the values are traced."""
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(float), np.nan)
    try:
        array = np.asarray(values)
        if not np.iscomplexobj(array):
            return array.astype(np.float64, copy=False)
    except jax.errors.TracerArrayConversionError:
        return jnp.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise JsurrError(f"{name} must be a rectangular array of numbers: {error}.") from None
    raise JsurrError(f"{name} holds complex numbers. Pass the real part or the magnitude.")


def reject_entries(name: str, values: Numbers, bad: Numbers, remedy: str) -> None:
    """Raise for the first entry marked ``bad``, naming its place."""
    if bad.any():
        place = tuple(np.argwhere(bad)[0])
        where = ", ".join(f"{axis} {i}" for axis, i in zip(("row", "column"), place, strict=False))
        raise JsurrError(f"{name} has {values[place]} in {where} (counted from 0). {remedy}")


def as_sample(name: str, values: Any) -> Numbers:
    values = as_floats(name, values)
    if values.ndim not in (1, 2) or len(values) == 0:
        raise JsurrError(f"{name} has shape {values.shape}. Give (n,) or (n, q), with n > 0.")
    return values


def as_weights(weights: Any, rows: int) -> Numbers:
    if weights is None:
        return np.ones(rows)
    weights = as_floats("weights", weights)
    if weights.shape != (rows,):
        raise JsurrError(f"weights has shape {weights.shape}. Give one for each of {rows} rows.")
    if isinstance(weights, np.ndarray):
        bad = ~np.isfinite(weights) | (weights < 0)
        reject_entries("weights", weights, bad, "Use finite weights of at least 0.")
        if not weights.any():
            raise JsurrError("Every weight is zero, so no row is left. Make some positive.")
    return weights


def as_number(
    name: str, value: Any, allowed: Callable[[float], bool] = np.isfinite, wanted: str = "finite"
) -> Any:
    """A scalar setting as a float. A traced one passes, so that ``vmap`` can sweep it."""
    number = as_floats(name, value)
    if number.shape != ():
        raise JsurrError(f"{name} must be one number, not an array of shape {number.shape}.")
    if is_traced(number):
        return number
    if not (np.isfinite(number) and allowed(float(number))):
        raise JsurrError(f"{name} must be {wanted}, not {value!r}.")
    return float(number)


def as_entries(name: str, values: Any, allowed: Callable[[Any], Any], wanted: str) -> Numbers:
    """An array setting as floats."""
    array = as_floats(name, values)
    if not is_traced(array):
        entries = np.atleast_1d(array)
        reject_entries(name, entries, ~allowed(entries), f"It must be {wanted}.")
    return array


def as_positive(name: str, value: Any) -> Any:
    return as_number(name, value, lambda number: number > 0, "positive")


def as_non_negative(name: str, value: Any) -> Any:
    return as_number(name, value, lambda number: number >= 0, "at least 0")


def as_level(name: str, value: Any) -> Any:
    return as_number(name, value, lambda number: 0 <= number < 1, "at least 0 and below 1")


def as_confidence(value: Any) -> Any:
    return as_number("confidence", value, lambda c: 0.5 <= c < 1, "at least 0.5 and below 1")


def as_count(name: str, value: Any, minimum: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < minimum:
        raise JsurrError(f"{name} must be a whole number of at least {minimum}, not {value!r}.")
    return int(value)


def as_choice(name: str, value: Any, choices: Collection[Any]) -> Any:
    for choice in choices:
        if value == choice:
            return choice
    raise JsurrError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def as_names(names: Any) -> list[str]:
    """One name, or several."""
    is_one = isinstance(names, str) or not isinstance(names, Iterable)
    return [str(names)] if is_one else list(map(str, names))


def as_key(key: Any) -> jax.Array:
    """A JAX random key. None stands for a fixed one, so that results repeat."""
    if key is None:
        return jax.random.key(0)
    return as_instance("key", key, jax.Array, "jax.random.key(0)")


def as_seed(seed: Any) -> int:
    if as_count("seed", seed, 0) >= 2**32:
        raise JsurrError(f"seed must be below 2**32, not {seed}.")
    return int(seed)


def seeded_key(seed: Any) -> jax.Array:
    return jax.random.key(as_seed(seed))


def as_instance(name: str, value: Any, kind: type | UnionType, example: str) -> Any:
    if not isinstance(value, kind):
        found = f"the class {value.__name__}" if isinstance(value, type) else type(value).__name__
        raise JsurrError(f"{name} must be an object such as {example}, not {found}.")
    return value
