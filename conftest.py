import ctypes
import gc
import os
import shutil
import subprocess
from pathlib import Path

import jax
import numpy as np
import pytest
from typer.testing import CliRunner

import jsurr as js
from jsurr.cli.main import app

# The test workers inherit this. Their BLAS threads would otherwise spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Compiling is most of the tests' time, and these make it four times faster. Run
# `XLA_FLAGS= pytest` to test the programs exactly as users get them.
QUICK_COMPILATION = "--xla_backend_optimization_level=0 --xla_cpu_parallel_codegen_split_count=1"
if jax.__version_info__ < (0, 11):
    QUICK_COMPILATION += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_COMPILATION)
js.enable_x64()
jax.config.update("jax_numpy_rank_promotion", "raise")
# Tracing makes many objects that stay alive, and the collector would search them over and over.
gc.set_threshold(20_000)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    """Tests of one folder need the same programs, so one worker runs them all and compiles once."""
    for item in items:
        if not item.get_closest_marker("xdist_group"):
            top, folder, *_ = item.path.relative_to(config.rootpath).parts
            item.add_marker(pytest.mark.xdist_group(folder if top == "tests" else "doctests"))
    # The contract's many short groups come last, so that the workers end together.
    items.sort(key=lambda item: item.path.name == "test_contract.py")


@pytest.fixture(autouse=True)
def optimise_where_marked(request, monkeypatch):
    """jsurr reads the flags for each program, and sets the options that they leave out."""
    if request.node.get_closest_marker("optimised"):
        monkeypatch.setenv("XLA_FLAGS", "")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is kept beside the checkout."""
    folder = Path(__file__).parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture
def jsurr(monkeypatch):
    """Runs a command in this process, which leaves JAX's settings and the user's cache alone."""
    monkeypatch.setattr("jsurr.cli.terminal.start_jax", lambda: None)
    return lambda *words: CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def exported(tmp_path):
    """Predictions (m, q) from the Python and the compiled C that ``source(language)`` gives."""
    if not (compiler := shutil.which("cc")):
        pytest.skip("there is no C compiler")

    def predictions(source, x):
        module = {}
        exec(source("python"), module)
        yield (expected := module["predict"](x).reshape(len(x), -1))
        (tmp_path / "model.c").write_text(source("c"))
        flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O1", "-shared", "-fPIC"]
        subprocess.run([compiler, *flags, "model.c", "-o", "m.so", "-lm"], cwd=tmp_path, check=True)
        library, found = ctypes.CDLL(str(tmp_path / "m.so")), np.empty_like(expected)
        names = (ctypes.c_char_p * x.shape[1]).in_dll(library, "jsurr_inputs")
        assert [name.decode() for name in names] == module["INPUTS"]
        for point, row in zip(np.ascontiguousarray(x), found, strict=True):
            library.jsurr_predict(point.ctypes, row.ctypes)
        yield found

    return predictions
