"""Random data, weights and models against the definitions."""

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jsurr as js
from bench.definitions import holds

QUADRATIC = js.ResponseSurface(2)
NETWORK = eqx.nn.MLP(2, "scalar", 2, 1, jnp.tanh, key=jax.random.key(0))
MODELS = {
    "quadratic": QUADRATIC,
    "law": js.Parametric(lambda p, x: p[0] * jnp.exp(x @ p[1:]), np.array([1.0, 0.3, 0.3])),
    "network": js.Parametric(lambda layers, x: 5 * layers(x), NETWORK, penalty=1e-4),
    "sparse": js.SparsePCE(max_terms=6),
    "log": js.LogOutput(js.ResponseSurface(1)),
    "ensemble": js.Ensemble([js.LogOutput(js.ResponseSurface(1)), QUADRATIC]),
    "subspace": js.InSubspace(QUADRATIC, gradients=js.ResponseSurface(1)),
}


def criteria(tail):
    orders = [order(above=p, tail=tail) for order in (js.FSD, js.ICX) for p in (0, 0.5, 0.83)]
    settings = {
        js.AVaR: 0.7,
        js.Quantile: 0.75,
        js.Entropic: 1.5,
        js.MeanStd: 2,
        js.MeanVariance: 1,
    }
    settings |= {js.FailureProbability: 3, js.BufferedFailureProbability: 4}
    return [*orders, js.Mean(tail=tail), *(kind(n, tail=tail) for kind, n in settings.items())]


def runs(seed):
    """With ties, unequal weights and masked rows."""
    random = np.random.default_rng(seed)
    x, counts = random.normal(size=(30, 2)), random.integers(0, 4, 30)
    y = 2 * np.exp(0.5 * x.sum(axis=1) + 0.2 * np.sin(3 * x[:, 0]) + 0.1 * random.normal(size=30))
    return x, np.ceil(4 * y) / 4, counts


def labelled(*values):
    return getattr(values[0], "label", values[0])


@pytest.mark.parametrize("criterion", criteria("upper") + criteria("lower"), ids=labelled)
def test_the_certificate_is_the_edge_of_the_definition(criterion):
    random = np.random.default_rng(0)
    for _ in range(40):
        predictions, y = random.integers(0, 7, (2, 8)).astype(float)
        counts = np.r_[1, random.integers(0, 4, 7)]
        margin = float(js.certify(lambda x: x[:, 0], predictions, y, criterion, counts).margin)
        edge = predictions - criterion.sign * min(margin, 100)
        assert holds(criterion, edge + criterion.sign * 2.0**-20, y, counts)
        assert holds(criterion, edge - criterion.sign * 2.0**-20, y, counts) == (margin > 100)
        if abs(margin) > 1e-12 or isinstance(criterion, js.FSD | js.FailureProbability):
            assert holds(criterion, predictions, y, counts) == (margin >= 0)


FITS = [
    *(("quadratic", criterion) for criterion in criteria("lower")),
    *((name, js.FSD()) for name in ("law", "network", "sparse", "log")),
    *((name, js.ICX()) for name in ("ensemble", "subspace")),
    ("log", js.ICX(above=0.5, tail="lower")),
    ("law", js.Entropic(1.0)),
    ("network", js.AVaR(0.8)),
    ("log", js.MeanStd(2)),
    ("ensemble", js.FailureProbability(3)),
]


@pytest.mark.parametrize(("name", "criterion"), FITS, ids=labelled)
def test_every_fit_holds_and_is_no_worse_than_a_shift(name, criterion):
    gains = []
    for seed in range(8):
        x, y, counts = runs(seed)
        safe = js.fit(js.Conservative(MODELS[name], criterion), x, y, counts)
        assert holds(criterion, safe(x), y, counts)
        assert js.certify(safe, x, y, criterion, counts).holds
        if isinstance(criterion, js.FSD | js.ICX):
            assert_implications(criterion, safe(x), y, counts)
            plain = js.fit(MODELS[name], x, y, counts)
            margin = js.certify(plain, x, y, criterion, counts).margin
            repaired = plain(x) - criterion.sign * margin
            gains.append(counts @ (safe(x) - y) ** 2 / (counts @ (repaired - y) ** 2))
    assert not gains or (max(gains) < 1 + 1e-6 and min(gains) < 0.9)


def assert_implications(order, predictions, y, counts):
    assert holds(js.ICX(above=order.above, tail=order.tail), predictions, y, counts)
    for level in np.linspace(order.above, 0.99, 4):
        assert holds(js.AVaR(level, tail=order.tail), predictions, y, counts)
