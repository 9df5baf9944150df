"""Dominance fits of nonlinear laws, beside SciPy's SLSQP on the exact constraints."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from scipy.optimize import minimize

import jsurr as js
from bench.tables import print_header, print_row

RUNS, STARTS, DESIGNS = 40, 20, 30


class Law(NamedTuple):
    name: str
    formula: Callable  # of the parameters, the two inputs, and NumPy or its JAX twin
    truth: tuple[float, ...]


LAWS = [
    Law("power law", lambda p, u, v, _: p[0] * u ** p[1] / v ** p[2], (2, 1.8, 0.7)),
    Law("saturation", lambda p, u, v, _: p[0] * u * v / (p[1] + u + p[2] * v), (5, 0.8, 0.5)),
    Law(
        "damped wave",
        lambda p, u, v, m: p[0] * m.exp(-p[1] * v) * m.sin(p[2] * u + p[3]),
        (3, 0.5, 2, 0.3),
    ),
]


@cache
def _model(law):
    return js.Parametric(lambda p, x: law.formula(p, *x, jnp), 0.9 * np.array(law.truth))


def excess_over_slsqp(law, order, seed):
    """Both have a free constant. SLSQP's results are shifted until they are feasible."""
    random = np.random.default_rng(seed)
    x = random.uniform(0.5, 3, (RUNS, 2))
    y = law.formula(law.truth, *x.T, np)
    y = y + y.std() * (0.2 * np.sin(4 * x[:, 0] * x[:, 1]) + 0.05 * random.standard_t(3, RUNS))

    def errors(p):
        return law.formula(p[1:], *x.T, np) + p[0] - y

    def gaps(p):
        plain = np.sort(errors(p) + y)[::-1] - np.sort(y)[::-1]
        return plain if order == "FSD" else plain.cumsum() / np.arange(1, RUNS + 1)

    def descend(start):
        constraints = {"type": "ineq", "fun": gaps}
        found = minimize(
            lambda p: np.mean(errors(p) ** 2), start, constraints=constraints, tol=1e-10
        ).x
        return np.mean((errors(found) - min(gaps(found).min(), 0)) ** 2)

    with np.errstate(all="ignore"):
        starts = np.r_[0.1, law.truth] * random.normal(1, 0.3, (STARTS, 1 + len(law.truth)))
        best = np.nanmin([descend(start) for start in starts])
    safe = js.fit(js.Conservative(_model(law), getattr(js, order)()), x, y)
    return float(np.mean((safe(x) - y) ** 2) / best - 1)


def main():
    js.enable_x64()
    print_header("law", "order", "best", "median", "worst")
    for law in LAWS:
        for order in ("FSD", "ICX"):
            excess = [excess_over_slsqp(law, order, seed) for seed in range(DESIGNS)]
            print_row(
                law.name, order, *(f"{each:+.2%}" for each in np.quantile(excess, [0, 0.5, 1]))
            )


if __name__ == "__main__":
    main()
