import os
import re
import subprocess
import sys

import jax
import numpy as np
import pytest

import jsurr as js
from jsurr.io.cache import _TracedPrograms
from jsurr.io.cache_folder import trim
from jsurr.runtime.compiling import Program
from jsurr.runtime.own_code import fingerprint
from jsurr.runtime.program_store import ProgramStore
from jsurr.testing import count_compilations

RANDOM = np.random.default_rng(0)
X = RANDOM.random((120, 3))
Y = np.exp(X[:, 0]) + np.sin(5 * X[:, 1]) + 0.05 * RANDOM.normal(size=120)


@pytest.mark.parametrize("model", [js.Kriging(), js.Conservative(js.ResponseSurface(2), js.ICX())])
def test_refitting_after_each_run_compiles_three_times(model):
    jax.clear_caches()  # programs from other tests would lower the count
    with count_compilations() as compilations:
        for runs in range(80, 121):
            js.fit(model, X[:runs], Y[:runs])
    assert 1 <= len(compilations) <= 3


def test_one_more_run_compiles_no_analysis():
    inputs, model = js.Inputs({name: js.Uniform(0, 1) for name in "abc"}), js.RBF("cubic")

    def analyse(runs):
        js.cross_validate(model, X[:runs], Y[:runs])
        return float(js.estimate_risk(model, X[:runs], Y[:runs], inputs, js.AVaR(0.8)).upper)

    first = analyse(57)
    with count_compilations() as compilations:
        second = analyse(58)
    assert not compilations
    assert first != second == pytest.approx(first, rel=0.05)


def test_no_batch_reaches_lapack_on_a_cpu():
    """Two such calls at once can hang XLA."""
    if jax.default_backend() != "cpu":
        pytest.skip("only a CPU has this fault")
    slopes = jax.grad(lambda y: js.fit(js.Ensemble([js.Auto(), js.RBF()], "equal"), X, y)(X[0]))
    program = jax.jit(jax.vmap(slopes)).lower(np.stack([Y, Y])).as_text()
    assert set(re.findall(r'@lapack_.*num_batch_dims = "(\d+)"', program)) == {"0"}


PROGRAM = """
import jsurr as js
from jsurr.models.polynomial import least_squares
js.enable_x64()
js.enable_cache()
diagnose = least_squares._diagnose
least_squares._diagnose = lambda *arguments: print("traced", end=" ") or diagnose(*arguments)
print(round(float(js.fit(js.ResponseSurface(1), [0, 1, 2], [1, 3, {last}])(1)), 6), end=" ")
def law(c, x): return c * x[0] ** {last}
print(round(float(js.fit(js.Parametric(law, 1.0), [1, 1], [1, 1])(2)), 6))
"""


def test_a_later_process_traces_only_the_users_own_code(tmp_path):
    def run(last):
        settings = os.environ | {"JAX_COMPILATION_CACHE_DIR": str(tmp_path)}
        command = [sys.executable, "-c", PROGRAM.format(last=last)]
        return subprocess.check_output(
            command, env=settings, stderr=subprocess.STDOUT, text=True
        ).split()

    assert run(5) == ["traced", "3.0", "32.0"]
    assert run(8) == ["4.0", "256.0"]

    sizes = {path: path.stat().st_size for path in tmp_path.glob("*/*")}
    for path, size in sizes.items():
        start = path.read_bytes()[: size // 2]
        path.write_bytes(start.ljust(size, b"0") if path.suffix == ".traced" else start)
    assert run(8) == ["traced", "4.0", "256.0"]  # with no warning
    assert run(5) == ["3.0", "32.0"]
    assert all(path.stat().st_size > 0.6 * size for path, size in sizes.items() if path.exists())


def test_trimming_the_cache_keeps_the_entries_used_last(tmp_path):
    for name, (used, written) in {"old": (1, 1), "reread": (9, 0), "new": (5, 5)}.items():
        (tmp_path / name).write_bytes(bytes(100))
        os.utime(tmp_path / name, (used, written))
    trim(tmp_path, 250)
    assert {path.name for path in tmp_path.iterdir()} == {"reread", "new"}


def test_nothing_is_stored_after_an_upgrade_under_a_running_process(tmp_path, monkeypatch):
    monkeypatch.setattr(Program, "cache", _TracedPrograms(tmp_path, 10**9))
    monkeypatch.setattr(Program, "wholes", ProgramStore())
    assert float(js.Mean()([1.0, 3.0])) == 2
    assert len(before := list(tmp_path.iterdir())) == 1
    monkeypatch.setattr("jsurr.sources.digest_on_disk", lambda: b"upgraded")
    assert float(js.Mean()([1.0, 3.0, 5.0])) == 3
    assert list(tmp_path.iterdir()) == before


def test_a_function_made_by_exec_is_the_users(monkeypatch):
    exec("def law(x): return x", found := {})
    monkeypatch.setattr(sys.modules["__main__"], "law", found["law"], raising=False)
    monkeypatch.setattr("builtins.law", found["law"], raising=False)
    assert fingerprint(found["law"]) is None


@pytest.mark.skipif(os.name != "posix", reason="it tests POSIX permissions")
def test_no_cache_is_read_from_a_folder_that_others_can_write_to(tmp_path):
    (planted := tmp_path / f"jsurr-{os.geteuid()}").mkdir()
    planted.chmod(0o777)
    js.enable_cache(tmp_path)
    assert (Program.cache, jax.config.jax_compilation_cache_dir) == (None, None)
