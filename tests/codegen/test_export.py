import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jsurr as js

RANDOM = np.random.default_rng(0)
X, POINTS = RANDOM.random((30, 3)), RANDOM.uniform(-0.2, 1.2, (300, 3))
X[:, 2], POINTS[:, 2] = np.floor(3 * X[:, 2]), RANDOM.integers(3, size=300)
Y = (
    3
    + np.sin(4 * X[:, 0])
    + X[:, 1] * np.exp(X[:, 0])
    + 0.3 * X[:, 2]
    + 0.02 * RANDOM.normal(size=30)
)
INPUTS = js.Inputs({"a": js.Uniform(0, 1), "b": js.Gumbel(0.5, 0.3), "c": js.Normal(1, 1)})
NETWORK = eqx.nn.MLP(3, "scalar", 3, 1, activation=jnp.tanh, key=jax.random.key(0))
quadratic = js.ResponseSurface(2)


def fixed(kernel, **settings):
    return js.Kriging(
        kernel, length_scale=3.0 if kernel == "cubic" else 0.8, nugget=1e-4, **settings
    )


KERNELS = ("gaussian", "matern52", "matern32")
MODELS = {
    "constant": js.ResponseSurface(0),
    "pce": js.PCE(INPUTS, 5, hyperbolic=0.5),
    "auto": js.Auto(),
    "kriging": js.Ensemble([fixed(kernel, trend=1) for kernel in KERNELS], "equal"),
    "dace": js.Ensemble(
        [fixed(k) for k in ("exponential", "linear", "spherical", "cubic", "spline")], "equal"
    ),
    "gradients": fixed("matern52", gradients=np.cos(X)),
    "rbf": js.Ensemble(
        [js.RBF(kernel, smoothing=1e-5) for kernel in ("cubic", "thin_plate", "multiquadric")],
        "equal",
    ),
    "inducing": js.Inducing(fixed("matern52"), 12),
    "newrbe": js.NewRBE(0.3),
    "law": js.Parametric(lambda p, x: p[0] + p[1] * (1 + x[0]) ** p[2] / (2 + x[1]), np.ones(3)),
    "network": js.Parametric(lambda network, x: network(x), NETWORK, penalty=1e-3),
    "wrappers": js.WithIntervals(js.Conservative(js.LogOutput(quadratic), js.AVaR(0.8)), folds=2),
    "subspace": js.InSubspace(quadratic, 2, gradients=quadratic),
    "categories": js.WithCategories(js.SparsePCE(), {2: 3}),
}


@pytest.mark.parametrize("name", MODELS)
def test_both_languages_match_jsurr(name, exported):
    surrogate = js.fit(MODELS[name], X, Y)
    for found in exported(lambda to: js.export(surrogate, to), POINTS):
        np.testing.assert_allclose(found[:, 0], surrogate(POINTS), rtol=0, atol=1e-9 * Y.std())


def test_several_outputs_of_one_input(exported):
    surrogate = js.fit(fixed("gaussian"), X[:, 0], np.c_[Y, -100 * Y])
    for found in exported(lambda to: js.export(surrogate, to), POINTS[:, :1]):
        np.testing.assert_allclose(found, surrogate(POINTS[:, :1]), rtol=1e-9)


@pytest.mark.parametrize(
    "model",
    [js.LogOutput(quadratic), js.WithCategories(quadratic, {2: 3}), js.ResponseSurface(3)],
)
def test_a_formula_can_be_typed_in(model):
    scales, shifts = np.array([1e-3, 1e9, 1]), np.array([0, -2e11, 0])
    surrogate, points = js.fit(model, X * scales + shifts, Y), POINTS * scales + shifts
    names = {"x1": points[:, 0], "x2": points[:, 1], "x3": points[:, 2], "exp": np.exp}
    exec(js.export(surrogate, "formula").replace("^", "**").replace("\n    ", " "), names)
    np.testing.assert_allclose(names["y"], surrogate(points), rtol=1e-9)


def test_what_cannot_be_exported_says_so():
    with pytest.raises(ValueError, match="Only a polynomial"):
        js.export(js.fit(MODELS["newrbe"], X, Y), "formula")
    law = js.fit(js.Parametric(lambda c, x: c * jnp.sort(x)[1], 1.0), X, Y)
    with pytest.raises(ValueError, match='"sort", which cannot be exported'):
        js.export(law, "c")
    with pytest.raises(ValueError, match="no C name"):
        js.export(law, "c", name="a;b")


def test_where_the_model_is_undefined_the_code_gives_nan(exported):
    law = js.Parametric(lambda c, x: c * jnp.clip(jnp.log(x[0]), -2, -0.5), 1.0)
    surrogate = js.fit(law, X, Y)
    assert np.isnan(surrogate(POINTS)).any()
    for found in exported(lambda to: js.export(surrogate, to), POINTS):
        np.testing.assert_allclose(found[:, 0], surrogate(POINTS), equal_nan=True)


def test_exported_python_reads_levels_as_the_project_does(tmp_path):
    problem = tmp_path / "problem.toml"
    problem.write_text(
        '[inputs.mesh]\ndistribution = "category"\nlevels = [0.5, 2, "Auto"]\n'
        '[inputs.load]\ndistribution = "uniform"\nlow = 0\nhigh = 1\n'
    )
    runs = pd.DataFrame({"mesh": [0.5, 2, "Auto"] * 10, "load": X[:, 0], "y": Y})
    project, module = js.Project.fit(runs, problem, model="linear"), {}
    exec(js.export(project, "python"), module)
    for levels in ([2.0, 0.5], [" AUTO", "2.0", 2, "5e-1"]):
        points = pd.DataFrame({"mesh": levels, "load": 0.5})
        np.testing.assert_allclose(module["predict"](points), project.predict(points)["y"])
    with pytest.raises(ValueError, match="mesh is 3, which is none of its levels"):
        module["predict"]({"mesh": 3, "load": 0.5})
