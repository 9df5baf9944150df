"""Problems from ``uqtestfuns``, their designs, and the peers' errors on them."""

import math
from functools import cache

import jax
import numpy as np
import uqtestfuns

import jsurr as js
from bench.accuracy_peers import predictions
from bench.operations import Design

# Fixed before any model ran on them. Exact polynomials are left out: their errors are rounding.
NAMES = """Borehole CantileverBeam2D Cheng2D DampedOscillator Dette8D DetteCurved DetteExp Flood
FourBranch Franke1 Friedman6D GenzCornerPeak:5 GenzProductPeak:4 Ishigami LimNonPoly OTLCircuit
Piston RobotArm RSSpeedReducerShaft SobolG:6 SobolLevitan:6 SolarCell Sulfur UndampedOscillator
""".split()  # noqa: SIM905
TUNING, SET_ASIDE = NAMES[::2], NAMES[1::2]
RUNS_PER_INPUT = (5, 15)
DESIGN_KINDS = ("latin", "random")
TEST_POINTS = 4000


@cache
def function(name):
    name, _, dimension = name.partition(":")
    return uqtestfuns.create(name, int(dimension) if dimension else None)


def inputs(name):
    marginals = function(name).prob_input.marginals
    return js.Inputs({f"x{j}": _distribution(each) for j, each in enumerate(marginals)})


def _distribution(marginal):
    kind, (a, b, *rest) = marginal.distribution, marginal.parameters
    plain = {
        "uniform": lambda: js.Uniform(a, b),
        "normal": lambda: js.Normal(a, b),
        "lognormal": lambda: js.LogNormal.from_log(a, b),
        "gumbel": lambda: js.Gumbel(a + np.euler_gamma * b, b * math.pi / math.sqrt(6)),
        "triangular": lambda: js.Triangular(a, rest[0], b),
    }[kind.removeprefix("trunc-")]()
    return js.Truncated(plain, *rest) if kind.startswith("trunc-") else plain


@cache
def design(name, kind, runs_per_input, seed):
    simulate = function(name)
    marginals = simulate.prob_input.marginals
    cube = js.Inputs({f"u{j}": js.Uniform(0, 1) for j in range(len(marginals))})
    runs = runs_per_input * len(cube)
    if kind == "latin":
        unit = js.latin_hypercube(cube, runs, key=jax.random.key(seed))
    else:
        unit = np.random.default_rng([runs, seed]).random((runs, len(cube)))
    tests = np.random.default_rng(0).random((TEST_POINTS, len(cube)))
    x, points = (
        np.column_stack([each.icdf(u) for each, u in zip(marginals, np.array(us).T, strict=True)])
        for us in (unit, tests)
    )
    return Design(x, simulate(x), points, simulate(points))


def relative_error(predicted, truth):
    return float(np.sqrt(np.mean((np.ravel(predicted) - truth) ** 2)) / truth.std())


def peer_error(peer, name, kind, runs_per_input, seed):
    x, y, points, truth = design(name, kind, runs_per_input, seed)
    settings = [_openturns_laws(name)] if peer == "OpenTURNS" else []
    return relative_error(predictions(peer, x, y, points, *settings), truth)


def _openturns_laws(name):
    import openturns as ot

    def law(marginal):
        kind, (a, b, *rest) = marginal.distribution, map(float, marginal.parameters)
        plain = {
            "uniform": lambda: ot.Uniform(a, b),
            "normal": lambda: ot.Normal(a, b),
            "lognormal": lambda: ot.LogNormal(a, b),
            "gumbel": lambda: ot.Gumbel(b, a),
            "triangular": lambda: ot.Triangular(a, rest[0], b),
        }[kind.removeprefix("trunc-")]()
        if kind.startswith("trunc-"):
            return ot.TruncatedDistribution(plain, ot.Interval(marginal.lower, marginal.upper))
        return plain

    return [law(each) for each in function(name).prob_input.marginals]
