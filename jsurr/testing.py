"""The contract that every model must keep. Run it on your own model:

>>> import jsurr as js
>>> from jsurr.testing import CHECKS, Case
>>> for check in CHECKS:
...     check(Case(js.ResponseSurface(degree=1)))  # doctest: +SKIP
"""

import contextlib
import dataclasses
import functools
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np

from jsurr.core.cross_validation import cross_validate
from jsurr.core.fitting import fit
from jsurr.core.model import Model
from jsurr.core.padding import pad
from jsurr.core.refits import refit_folds
from jsurr.data.folds import Folds
from jsurr.data.runs import Runs
from jsurr.runtime.compiling import stepwise
from jsurr.runtime.program_store import COMPILATION_EVENT
from jsurr.runtime.strategies import strategy
from jsurr.workflow.storage import can_save, load, save

RUNS = 18


class Units(NamedTuple):
    """A change of units: ``x * x_factors + x_shifts``, and likewise for y."""

    x_factors: Any = 1.0
    x_shifts: Any = 0.0
    y_factor: float = 1.0
    y_shift: float = 0.0


@dataclasses.dataclass(eq=False)
class Case:
    """A model, with noisy runs of two inputs in the unit square.

    Args:
        model: the model under test. If it has settings in the data's units, give a function that
            makes it for any ``Units``.
        tolerance: for values, of size 1. A model that tunes itself needs more than the default.
        x_factors: the other units of the inputs. Make them equal if the model compares inputs.
        y_shift: the other origin of y. Make it 0 if the origin has a meaning.
    """

    model: Any
    tolerance: float = 1e-8
    x_factors: tuple[float, float] = (1e11, 1e-3)
    y_shift: float = 1e9

    def __post_init__(self) -> None:
        given = self.model
        self.in_units = (lambda units: given) if isinstance(given, Model) else given
        self.model = self.in_units(Units(np.ones(2), np.zeros(2)))
        random = np.random.default_rng(7)
        self.x, self.points = random.random((RUNS, 2)), random.random((5, 2))
        smooth = 2 + np.sin(4 * self.x[:, 0]) + self.x[:, 0] * np.exp(self.x[:, 1])
        self.y = smooth + 0.1 * random.normal(size=RUNS)
        self.other_x = self.x[::-1]
        self.other_y = 2 + np.cos(3 * self.other_x.sum(axis=1)) + 0.1 * random.normal(size=RUNS)
        self.weights = random.uniform(0.5, 2.0, RUNS)

    @functools.cached_property
    def surrogate(self) -> Any:
        return fit(self.model, self.x, self.y, self.weights)

    def predict(self, x: Any, y: Any, weights: Any) -> jax.Array:
        return fit(self.model, x, y, weights)(self.points)

    @functools.cached_property
    def predict_unpadded(self) -> Callable[..., jax.Array]:
        """Under ``jit``, ``fit`` adds no absent rows of its own."""
        return jax.jit(lambda x, y, weights, points: fit(self.model, x, y, weights)(points))

    def assert_close(self, found: Any, expected: Any, tolerance: float = 0.0) -> None:
        limit = max(self.tolerance, tolerance)
        np.testing.assert_allclose(found, expected, rtol=limit, atol=limit, equal_nan=False)


def mask_equals_deletion(case: Case) -> None:
    deleted = case.predict_unpadded(case.x[1:], case.y[1:], case.weights[1:], case.points)
    x, y, weights = case.x.copy(), case.y.copy(), case.weights.copy()
    y[0] = np.nan
    case.assert_close(case.predict(x, y, weights), deleted)
    x[0], y[0], weights[0] = np.nan, np.inf, 0.0
    case.assert_close(case.predict(x, y, weights), deleted)


def leave_one_out_equals_refits(case: Case) -> None:
    def error(row: int) -> float:
        others = (np.delete(each, row, axis=0) for each in (case.x, case.y, case.weights))
        return case.y[row] - float(
            case.predict_unpadded(*others, np.full_like(case.points, case.x[row]))[0]
        )

    errors = cross_validate(case.model, case.x, case.y, case.weights).errors
    case.assert_close(errors, [error(row) for row in range(RUNS)])


def jit_equals_eager(case: Case) -> None:
    runs = (case.x[1:], case.y[1:], case.weights[1:])  # the other checks compile this shape too
    case.assert_close(case.predict_unpadded(*runs, case.points), case.predict(*runs))
    case.assert_close(jax.jit(case.surrogate)(case.points), case.surrogate(case.points))


def vmap_equals_a_loop(case: Case) -> None:
    """The leave-one-out refits. Each has another x, y and weights, as its absent row is filled."""
    model, runs = pad(case.model, Runs(case.x, case.y, case.weights))
    one_by_one = _errors_of_refits(model, runs)
    with strategy("vmap"):
        batched = _errors_of_refits(model, runs)
    case.assert_close(batched, one_by_one)


@stepwise()
def _errors_of_refits(model: Model, runs: Runs) -> jax.Array:
    """Never the closed form, which ``cross_validate`` would take."""
    return refit_folds(model, runs, Folds.of(len(runs.x), None))[0].errors


def gradients_match_differences(case: Case) -> None:
    def matches(function: Callable[..., Any], *arguments: np.ndarray) -> None:
        random, step = np.random.default_rng(0), 1e-5
        gradients = jax.jit(jax.grad(function, range(len(arguments))))(*arguments)
        for index, gradient in enumerate(gradients):
            nudge = step * random.normal(size=gradient.shape)
            above, below = list(arguments), list(arguments)
            above[index], below[index] = above[index] + nudge, below[index] - nudge
            difference = (function(*above) - function(*below)) / (2 * step)
            case.assert_close(np.vdot(gradient, nudge) / step, difference, 1e-4)

    matches(case.surrogate, case.points[0])
    matches(lambda *runs: jnp.sum(case.predict(*runs)), case.x, case.y, case.weights)
    by_parameters = jax.jit(jax.grad(lambda fitted: fitted(case.points[0])))(case.surrogate)
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(by_parameters))


def units_do_not_matter(case: Case) -> None:
    factors = np.array(case.x_factors)
    shifts = factors * [2, -5]
    for factor, shift in ((1e-9, 0.0), (1e6, 0.0), (1.0, case.y_shift)):
        model, y = case.in_units(Units(factors, shifts, factor, shift)), case.y * factor + shift
        surrogate = fit(model, case.x * factors + shifts, y, 1e3 * case.weights)
        restored = (surrogate(case.points * factors + shifts) - shift) / factor
        # Adding 1e9 costs the data itself nine digits.
        case.assert_close(restored, case.surrogate(case.points), 1e-13 * shift)


def paths_match_the_variance(case: Case) -> None:
    """For a surrogate that has one."""
    surrogate = case.surrogate
    if not surrogate.has_variance:
        return
    paths = np.asarray(surrogate.sample(case.points, 20_000, key=jax.random.key(0)))
    variance = np.asarray(surrogate.variance(case.points, noise=False))
    np.testing.assert_allclose(paths.var(axis=0), variance, rtol=0.1)
    offsets = paths.mean(axis=0) - np.asarray(surrogate(case.points))
    np.testing.assert_array_less(np.abs(offsets), np.sqrt(variance) / 2)


def save_and_load_round_trip(case: Case) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.jsurr"
        if can_save(case.surrogate):
            save(path, case.surrogate)
            restored = load(path)
        else:
            eqx.tree_serialise_leaves(path, case.surrogate)
            restored = eqx.tree_deserialise_leaves(path, case.surrogate)
    np.testing.assert_array_equal(restored(case.points), case.surrogate(case.points))


def second_call_does_not_compile(case: Case) -> None:
    case.predict(case.x, case.y, case.weights)
    with count_compilations() as compilations:
        case.predict(case.other_x, case.other_y, None)
    assert not compilations, f"{len(compilations)} compilations"


@contextlib.contextmanager
def count_compilations() -> Iterator[list[str]]:
    """Yields a list that gains an entry whenever JAX prepares a program."""
    events: list[str] = []

    def listen(event: str, duration_secs: float, **details: Any) -> None:
        if event == COMPILATION_EVENT:
            events.append(event)

    jax.monitoring.register_event_duration_secs_listener(listen)
    try:
        yield events
    finally:
        jax.monitoring.unregister_event_duration_listener(listen)


CHECKS = (
    mask_equals_deletion,
    leave_one_out_equals_refits,
    jit_equals_eager,
    vmap_equals_a_loop,
    gradients_match_differences,
    units_do_not_matter,
    paths_match_the_variance,
    save_and_load_round_trip,
    second_call_does_not_compile,
)
