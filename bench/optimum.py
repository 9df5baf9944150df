"""An independent optimum for the dominance fits, in NumPy and SciPy alone.

For a fixed order of the predictions the fit is a least-distance programme, solved here by
non-negative least squares (Lawson and Hanson). Each of many random starts descends by solving it
and sorting again.
"""

import itertools

import numpy as np
from scipy.optimize import nnls


def monomials(x, degree):
    z = (x - x.mean(axis=0)) / x.std(axis=0)
    terms = (
        term
        for total in range(degree + 1)
        for term in itertools.combinations_with_replacement(range(x.shape[1]), total)
    )
    return np.stack([z[:, list(term)].prod(axis=1) for term in terms], axis=1)


def dominates(order, predictions, y):
    """The definition for equal weights, with no tolerance."""
    predictions, y = np.sort(predictions)[::-1], np.sort(y)[::-1]
    if order == "ICX":
        predictions, y = np.cumsum(predictions), np.cumsum(y)
    return bool(np.all(predictions >= y))


def least_distance(rows, bounds):
    """The shortest ``z`` with ``rows @ z >= bounds``."""
    scale = max(bounds.max(), 1e-12)
    matrix = np.vstack([rows.T, bounds / scale])
    target = np.eye(len(matrix))[-1]
    residual = matrix @ nnls(matrix, target, maxiter=50 * len(bounds))[0] - target
    return -scale * residual[:-1] / residual[-1]


def _descend(order, basis, fitted, y, scores):
    targets, counts = np.sort(y)[::-1], np.arange(1, len(y) + 1)
    best = np.inf
    while True:
        ranking = np.argsort(-scores)
        rows, bounds = basis[ranking], targets - fitted[ranking]
        if order == "ICX":
            rows, bounds = rows.cumsum(axis=0) / counts[:, None], bounds.cumsum() / counts
        change = least_distance(rows, bounds)
        scores = fitted + basis @ change
        if change @ change >= best * (1 - 1e-9):
            return best, scores
        best = change @ change


def least_squared_error(order, x, y, degree, starts, seed=0):
    """The least mean squared error found for a polynomial that dominates ``y``."""
    random, spread = np.random.default_rng(seed), y.std()
    y = (y - y.mean()) / spread
    basis = np.linalg.qr(monomials(x, degree))[0] * np.sqrt(len(y))
    fitted, terms = basis @ (basis.T @ y) / len(y), basis.shape[1]
    misfit = np.mean((y - fitted) ** 2)
    best, leader = _descend(order, basis, fitted, y, fitted)
    for start in range(starts):
        size = np.sqrt(max(misfit, best)) * 10 ** random.uniform(-1, 0.7)
        smooth, rough = basis @ random.normal(size=terms) / terms**0.5, random.normal(size=len(y))
        scores = (fitted, y, leader, leader)[start % 4] + size * (smooth if start % 3 else rough)
        cost, scores = _descend(order, basis, fitted, y, scores)
        if cost < best:
            best, leader = cost, scores
    return (best + misfit) * spread**2
