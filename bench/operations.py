"""What is timed: each operation's data, its contestants, and how its accuracy is scored."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

import jsurr as js
from bench import peers
from jsurr.problems import Problem, borehole, branin, exponential, truss, wing_weight


class Design(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    points: np.ndarray
    truth: np.ndarray


class Operation(NamedTuple):
    name: str
    problem: Problem
    runs: int
    designs: int
    contestants: dict[str, Callable]  # from (x, y) to a result; jsurr's names start with "jsurr"
    score: Callable  # from (result, design) to named figures, of which lower is better
    predicted_points: int = 0  # if set, the prediction is timed and not the fit
    optimised: bool = True

    def design(self, seed):
        inputs, key = self.problem.inputs, jax.random.key(100 + seed)
        if self.optimised:
            x = js.latin_hypercube(inputs, self.runs, key=key)
        else:
            x = inputs.sample(self.runs, key=key)
        points = inputs.sample(self.predicted_points or 5000, key=jax.random.key(0))
        return Design(*map(np.asarray, (x, self.problem(x), points, self.problem(points))))


def _relative(errors, y):
    return float(np.sqrt(np.mean(np.square(errors))) / y.std())


def test_error(predict, design):
    return {"RMSE/std": _relative(predict(design.points) - design.truth, design.truth)}


def held_out_error(errors, design):
    return {"PRESS/std": _relative(errors, design.y)}


def dominance_error(order, predict, design):
    margin = js.certify(predict, design.x, design.y, getattr(js, order)()).margin
    error = _relative(predict(design.x) - design.y, design.y)
    return {"RMSE/std": error, "violation/std": max(0.0, -float(margin)) / design.y.std()}


def quantile_error(predict, design):
    """The quantile loss at the best constant, which is the errors' AVaR less their mean."""
    errors = design.y - predict(design.x)
    return {"loss/std": float(js.AVaR(0.9)(errors) - errors.mean()) / design.y.std()}


def ours(model):
    fit = partial(js.fit, model)
    return {"jsurr": fit, "jsurr in jit": jax.jit(fit)}


def dominance(order, name, problem, runs, designs):
    contestants = ours(js.Conservative(js.PCE(problem.inputs, 2), getattr(js, order)()))
    contestants["PyApprox"] = lambda x, y: peers.pyapprox_dominance(x, y, order, 2, False)
    contestants["PyApprox, y scaled"] = lambda x, y: peers.pyapprox_dominance(x, y, order, 2, True)
    score = partial(dominance_error, order)
    title = f"{order} fit, {name}, {runs} runs"
    return Operation(title, problem, runs, designs, contestants, score, optimised=False)


def kriging(name, problem, runs, designs):
    """A peer is left out at the sizes where it takes minutes, and is already the slower."""
    others = {
        "scikit-learn": (lambda x, y: peers.sklearn_gp(x, y, "gaussian"), 2000),
        "OpenTURNS": (peers.openturns_kriging, 1000),
        "egobox": (peers.egobox_kriging, 300),
        "SMT": (peers.smt_kriging, 100),
    }
    chosen = ours(js.Kriging()) | {key: fit for key, (fit, most) in others.items() if runs <= most}
    title = f"Kriging fit, {name}, {runs} runs"
    return Operation(title, problem, runs, designs, chosen, test_error)


def quantile(runs, degree):
    contestants = ours(js.Conservative(js.ResponseSurface(degree), js.AVaR(0.9)))
    contestants["scikit-learn"] = lambda x, y: peers.sklearn_quantile(x, y, degree, 0.9)
    title = f"Quantile regression, degree {degree}, {runs} runs"
    return Operation(title, wing_weight, runs, 5, contestants, quantile_error, optimised=False)


def fit_and_prediction(name, runs, contestants, points):
    fit = Operation(f"{name} fit, {runs} runs", wing_weight, runs, 5, contestants, test_error)
    return [fit, prediction(name, fit, points)]


def prediction(name, fit, points):
    title = f"{name}, predict {points} from {fit.runs} runs"
    contestants = {key: each for key, each in fit.contestants.items() if key != "jsurr in jit"}
    return fit._replace(name=title, designs=1, contestants=contestants, predicted_points=points)


def operations():
    inputs = wing_weight.inputs
    pce = ours(js.PCE(inputs, 2)) | {"OpenTURNS": lambda x, y: peers.openturns_pce(x, y, inputs, 2)}
    rbf = ours(js.RBF("cubic", smoothing=0)) | {"SciPy": peers.scipy_rbf}
    refits = {
        "jsurr": lambda x, y: js.cross_validate(js.Kriging(), x, y).errors,
        "scikit-learn": peers.sklearn_leave_one_out,
    }
    middling = kriging("wing weight", wing_weight, 300, 5)
    return [
        *(
            dominance(order, *case)
            for order in ("FSD", "ICX")
            for case in [
                ("exponential", exponential(3), 100, 5),
                ("exponential", exponential(3), 300, 2),
                ("truss", truss, 80, 3),
            ]
        ),
        quantile(100, 1),
        quantile(200, 2),
        quantile(2000, 2),
        kriging("Branin", branin, 25, 11),
        kriging("wing weight", wing_weight, 100, 9),
        middling,
        kriging("wing weight", wing_weight, 1000, 2),
        kriging("wing weight", wing_weight, 2000, 1),
        kriging("borehole", borehole, 170, 5),
        prediction("Kriging", middling, 20_000),
        *(
            Operation(f"Kriging leave-one-out, {n} runs", wing_weight, n, k, refits, held_out_error)
            for n, k in ((50, 5), (100, 3), (200, 1))
        ),
        *fit_and_prediction("PCE", 200, pce, 200_000),
        *fit_and_prediction("RBF", 300, rbf, 20_000),
    ]
