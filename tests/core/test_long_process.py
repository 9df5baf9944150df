"""A quick version of bench/long_process.py."""

import gc
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

import jsurr as js
from jsurr.runtime.compiling import Program, compiled
from jsurr.runtime.program_store import ProgramStore
from jsurr.sklearn import SurrogateRegressor
from jsurr.testing import count_compilations

RANDOM = np.random.default_rng(0)
MAPS = Path("/proc/self/maps")


def plane(x):
    return 1 + x @ np.arange(1.0, x.shape[1] + 1)


def test_a_new_number_of_points_compiles_nothing():
    x = np.c_[RANDOM.random(40), np.arange(40) % 4]  # between the levels, intervals widen
    y, points = plane(x) + 0.1 * RANDOM.normal(size=40), RANDOM.random((64, 2))
    process = js.fit(js.Kriging(), x, y)
    tested = js.fit(js.WithIntervals(js.ResponseSurface(1)), x, np.c_[y, -y])
    project = js.Project.fit(pd.DataFrame(x, columns=["a", "b"]).assign(y=y), model="linear")
    calls = [
        process,
        process.variance,
        project,
        js.Inputs({"a": js.Normal(0, 1), "b": js.Uniform(0, 2)}).from_unit,
        lambda new: tested.interval(new)[1],
        SurrogateRegressor(js.ResponseSurface(1)).fit(x, y).predict,
        lambda new: project.predict(pd.DataFrame(new, columns=["a", "b"]))["y_high"],
    ]
    for call in calls:
        expected = np.asarray(call(points))
        with count_compilations() as compilations:
            for count in range(33, 64, 3):
                np.testing.assert_allclose(call(points[:count]), expected[:count], rtol=1e-9)
        assert not compilations


@pytest.mark.parametrize("count", [0, 1, 2, 16, 17, 300_001])
def test_blocks_keep_every_point_in_its_place(count):
    x, points = RANDOM.random((8, 2)), RANDOM.random((count, 2))
    predictions = js.fit(js.ResponseSurface(1), x, plane(x))(points)
    assert isinstance(predictions, jax.Array)
    np.testing.assert_allclose(predictions, plane(points))


@pytest.mark.skipif(not MAPS.exists(), reason="it counts Linux's memory maps")
def test_old_programs_are_freed_and_the_users_own_are_kept(monkeypatch):
    def maps_after(dimensions):
        for dimension in dimensions:
            x = RANDOM.random((32, dimension))
            np.testing.assert_allclose(js.fit(js.ResponseSurface(1), x, plane(x))(x), plane(x))
        gc.collect()
        return MAPS.read_text().count("\n")

    monkeypatch.setattr(Program, "wholes", ProgramStore(2000))
    own = jax.jit(lambda value: value + 1)
    own(1.0)
    start, full = maps_after([]), maps_after([11, 12, 13])
    assert maps_after(range(14, 20)) - full < (full - start) / 2
    with count_compilations() as compilations:
        own(2.0)
        maps_after([19])
    assert not compilations


def test_a_part_that_vmap_compiles_for_many_sizes_is_dropped_too(monkeypatch):
    traces = []

    @compiled()
    def doubled(value):
        traces.append(value)
        return 2 * value

    monkeypatch.setattr(Program, "parts", ProgramStore(4000))
    for count in range(1, 8):
        np.testing.assert_array_equal(jax.vmap(doubled)(np.ones(count)), np.full(count, 2))
    assert len(traces) == 2
