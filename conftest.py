import os
from pathlib import Path

import jax
import pytest

import jsurr as js

# The test workers inherit this. Their BLAS threads would otherwise spin against each other.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Compiling is most of the tests' time, and these make it four times faster. Run
# `XLA_FLAGS= pytest` to test the programs exactly as users get them.
QUICK_COMPILATION = "--xla_backend_optimization_level=0"
if jax.__version_info__ < (0, 11):
    QUICK_COMPILATION += " --xla_cpu_use_fusion_emitters=false"
os.environ.setdefault("XLA_FLAGS", QUICK_COMPILATION)
js.enable_x64()
jax.config.update("jax_numpy_rank_promotion", "raise")


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is kept beside the checkout."""
    folder = Path(__file__).parent.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data sets are not in ../shared/data")
    return folder


@pytest.fixture(scope="module", autouse=True)
def _free_compiled_programs():
    """Each program holds memory maps, and Linux allows a process only 65,530 of them."""
    yield
    jax.clear_caches()
