"""The peers of the accuracy studies. Their predictions are kept on disk.

A prediction is found by the peers' code, their libraries' versions and the data. jsurr's code is no
part of that key, so the peers are fitted once, however often jsurr changes.
"""

import ast
import hashlib
import warnings
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np

from bench import peers
from bench.cache import PEER_PREDICTIONS

LIBRARIES = ("numpy", "openturns", "scikit-learn", "scipy", "smt")
MODULES = ("accuracy_peers.py", "peers.py", "quick_likelihood.py")


def _gaussian_process(x, y):
    from bench.quick_likelihood import QuickRegressor

    return peers.sklearn_tuned_gp(x, y, QuickRegressor)


def _smt_kriging(x, y):
    from bench.quick_likelihood import QuickKriging

    # SMT's gradient adds 2e-14 to the variance in the output's units, which swamps a small output.
    model, spread = QuickKriging(print_global=False), y.std()
    model.set_training_values(x, y / spread)
    model.train()
    return lambda points: spread * model.predict_values(points)


FITS = {
    "Gaussian process": _gaussian_process,
    "SMT": _smt_kriging,
    "OpenTURNS": peers.openturns_sparse_pce,
} | peers.SKLEARN_TREES


@cache
def _folder():
    # From the syntax tree, so that a new comment or layout keeps the results.
    code = [ast.dump(ast.parse(Path(__file__).with_name(name).read_bytes())) for name in MODULES]
    versions = [version(library) for library in LIBRARIES]
    return PEER_PREDICTIONS / hashlib.sha256(repr([code, versions]).encode()).hexdigest()[:12]


def predictions(peer, x, y, points, *settings):
    """What the peer predicts at the points, once fitted to the runs."""
    key = hashlib.sha256(repr([peer, x.shape, settings]).encode())
    for array in (x, y, points):
        key.update(array.tobytes())
    path = _folder() / f"{key.hexdigest()[:20]}.npy"
    if not path.exists():
        with warnings.catch_warnings(action="ignore"):
            predicted = np.ravel(FITS[peer](x, y, *settings)(points))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, predicted)
    return np.load(path)
