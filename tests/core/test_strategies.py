import threading

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import threadpoolctl

import jsurr as js
from jsurr.io.cache import _TracedPrograms
from jsurr.runtime import strategies, threads
from jsurr.runtime.compiling import Program, compiled
from jsurr.runtime.mapping import Needs, map_items
from jsurr.runtime.program_store import ProgramStore
from jsurr.testing import Case, vmap_equals_a_loop

RANDOM = np.random.default_rng(0)
X = RANDOM.random((12, 2))
Y = np.exp(X) + 0.1 * RANDOM.normal(size=(12, 2))
LINE = js.ResponseSurface(1)


def noting_batches(sizes):
    """The identity. It notes the size of each vmap that it is under, from the innermost out."""

    @jax.custom_batching.custom_vmap
    def identity(*values):
        return values

    @identity.def_vmap
    def _(size, batched, *values):
        sizes.append((size, *batched))
        return identity(*values), tuple(batched)

    return identity


def spy(sizes):
    class Spy(js.Model):
        def train(self, x, y, weights):
            return LINE.train(*noting_batches(sizes)(x, y, weights))

        def leave_one_out(self, x, y, weights):
            raise AssertionError("the closed form was taken")

    return Spy()


def test_the_contract_refits_in_one_real_batch_of_different_runs():
    vmap_equals_a_loop(Case(spy(sizes := [])))
    assert set(sizes) == {(18, True, True, True)}


@pytest.mark.parametrize("name", ["threads", "sequential", "vmap", "shards"])
def test_each_strategy_gives_numpys_refits(name):
    groups, terms, expected = np.arange(12) % 3, np.c_[np.ones(12), X], np.empty_like(Y)
    for out in groups == np.arange(3)[:, None]:
        expected[out] = Y[out] - terms[out] @ np.linalg.lstsq(terms[~out], Y[~out])[0]
    with js.strategy(name):
        errors = js.cross_validate(LINE, X, Y, groups=groups).errors
    np.testing.assert_allclose(errors, expected, atol=1e-10)


def test_an_unknown_strategy_lists_the_known():
    with pytest.raises(js.JsurrError, match="'threads', 'sequential', 'vmap', 'shards', not 'gpu'"):
        js.strategy("gpu")


@pytest.mark.parametrize(("budget", "inner", "outer"), [(600, 6, 10), (200, 2, 10), (50, 1, 5)])
def test_nested_maps_divide_one_budget(monkeypatch, budget, inner, outer):
    monkeypatch.setattr(strategies, "CPU_MEMORY_FLOATS", budget)
    needs, sizes = Needs(floats=10, can_thread=True, can_shard=True), []

    @compiled()
    def row(first):
        return map_items(lambda index: noting_batches(sizes)(first + index)[0], np.arange(6), needs)

    with js.strategy("vmap"), jax.default_device("cpu"):
        jax.eval_shape(row, np.int64(0))  # this trace had the whole budget, and must not be reused
        sizes.clear()
        found = map_items(row, np.arange(10), needs)
    np.testing.assert_array_equal(found, np.add.outer(np.arange(10), np.arange(6)))
    assert {size for size, _ in sizes} - {6} == {inner, outer} - {1, 6}
    assert inner * outer * needs.floats <= budget


def test_a_strategy_has_programs_of_its_own_in_memory_on_disk_and_under_jit(tmp_path, monkeypatch):
    monkeypatch.setattr(Program, "cache", _TracedPrograms(tmp_path, 10**9))
    monkeypatch.setattr(Program, "wholes", ProgramStore())
    program = compiled()(lambda: jnp.asarray(strategies.chosen_strategy() == "vmap"))
    users = jax.jit(lambda: program())
    assert (program(), users()) == (False, False)
    with js.strategy("vmap"):
        assert (program(), users()) == (True, True)
    assert len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(("name", "in_workers"), [("threads", True), ("sequential", False)])
def test_workers_get_the_callers_settings(monkeypatch, name, in_workers):
    monkeypatch.setattr(threads, "_cores", lambda: 2)
    seen = set()

    def note(index):
        is_worker = threading.current_thread() is not caller
        seen.add((is_worker, strategies.chosen_strategy(), strategies.is_outermost()))
        return index

    caller = threading.current_thread()
    with js.strategy(name):
        found = map_items(note, np.array([2, 0, 2, 1]), Needs(1, can_thread=True, can_shard=True))
    assert found.tolist() == [2, 0, 2, 1]
    assert seen == {(in_workers, name, True)}


@pytest.mark.parametrize("transform", [jax.jit, jax.grad, lambda f: lambda x: jax.vmap(f)(x[None])])
def test_no_call_under_a_transformation_is_outermost(transform):
    seen = []
    transform(lambda x: seen.append(strategies.is_outermost()) or x)(np.float64(1))
    assert seen == [False]


def test_a_small_fit_has_one_blas_thread_and_gives_the_others_back(monkeypatch):
    def blas_threads():
        return {library.num_threads for library in threads._blas_libraries()}

    class Counting(js.Model):
        def train(self, x, y, weights):
            seen.append(blas_threads())
            return LINE.train(x, y, weights)

    monkeypatch.setattr(threads, "_cores", lambda: 2)
    seen = []
    if not blas_threads():
        pytest.skip("this BLAS has no threads to set")
    with threadpoolctl.threadpool_limits(2, "blas"):
        js.fit(Counting(), X, Y[:, 0])
        assert (seen, blas_threads()) == ([{1}], {2})
