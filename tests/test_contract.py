import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest

import jsurr as js
from jsurr.testing import CHECKS, Case, Units
from tests.awkward_rows import ROWS

# Tuning stops at a tolerance, and favours flat, ill-conditioned kernels.
TUNED = 1e-4


def inputs(units):
    (a, b), (c, d) = units.x_factors, units.x_shifts
    return js.Inputs({"u": js.Uniform(c, a + c), "v": js.Gumbel(0.5 * b + d, 0.3 * b)})


def fixed_kriging(units):
    return js.Kriging("matern32", trend=1, length_scale=0.5 * units.x_factors, nugget=1e-3)


def wave(units):
    def law(p, x):
        u, v = (x - units.x_shifts) / units.x_factors
        return units.y_shift + units.y_factor * (p[0] + jnp.sin(p[1] * u) + p[2] * u * jnp.exp(v))

    return js.Parametric(law, np.array([1.0, 3.0, 0.0]))


class Sloped(js.Model):
    """Kriging with gradients that follow the rows, wherever a check moves them."""

    units: Units

    def train(self, x, y, weights):
        factors, shifts, y_factor, _ = self.units
        u, v = ((x - shifts[None]) / factors[None]).T
        slopes = jnp.stack([4 * jnp.cos(4 * u) + jnp.exp(v), u * jnp.exp(v)], axis=1)
        return js.Kriging(gradients=y_factor * slopes / factors[None]).train(x, y, weights)


def with_band(x, units):
    """The points, and a third column that says in which third of its range the first lies."""
    first = (x[..., :1] - units.x_shifts[0]) / units.x_factors[0]
    return jnp.concatenate([x, jnp.clip(jnp.floor(3 * first), 0, 2)], axis=-1)


class BandedSurrogate(js.Surrogate):
    base: js.Surrogate
    units: Units

    @property
    def dimension(self):
        return self.base.dimension - 1

    def value(self, point):
        return self.base.value(with_band(point, self.units))


class Banded(js.Model):
    """It gives ``model`` a category whose levels stay whole when a check scales or nudges x."""

    model: js.Model
    units: Units

    def train(self, x, y, weights):
        base = self.model.train(with_band(x, self.units), y, weights)
        return BandedSurrogate(base.diagnostics, base, jax.tree.map(jnp.asarray, self.units))

    def leave_one_out(self, x, y, weights):
        return self.model.leave_one_out(with_band(x, self.units), y, weights)


def categories(units):
    return Banded(js.WithCategories(js.RBF("cubic", smoothing=1e-6), {2: 3}), units)


quadratic = js.ResponseSurface(2)
CASES = {
    "response_surface": Case(quadratic),
    "pce": Case(lambda units: js.PCE(inputs(units), 3, hyperbolic=0.8)),
    "sparse_pce": Case(js.SparsePCE()),
    "parametric": Case(wave, TUNED),
    "log_output": Case(js.LogOutput(quadratic), y_shift=0),
    "in_range": Case(lambda units: js.InRange(quadratic, low=units.y_shift + 0.5 * units.y_factor)),
    "rbf": Case(js.RBF(), TUNED),
    "rbf_interpolating": Case(js.RBF("cubic", smoothing=0)),
    "newrbe": Case(lambda units: js.NewRBE(0.3 * units.x_factors[0]), x_factors=(1e11, 1e11)),
    "kriging": Case(js.Kriging(), TUNED),
    "kriging_fixed": Case(fixed_kriging),
    "kriging_product": Case(lambda units: js.Kriging("spherical", js.PCE(inputs(units), 1)), TUNED),
    "kriging_noise": Case(lambda units: js.Kriging(noise_std=0.1 * units.y_factor), TUNED),
    "kriging_gradients": Case(Sloped, TUNED),
    "warped_kriging": Case(js.WarpedKriging("matern52", tuning_runs=15), TUNED),
    "inducing": Case(lambda units: js.Inducing(fixed_kriging(units), 10), 1e-6),
    "auto": Case(lambda units: js.Auto(inputs(units)), TUNED),
    "ensemble": Case(js.Ensemble([js.RBF("thin_plate"), quadratic])),
    "optimal": Case(js.Ensemble([js.ResponseSurface(degree) for degree in (1, 2, 3)], "optimal")),
    "avar": Case(js.Conservative(quadratic, js.AVaR(0.7))),
    "fsd": Case(js.Conservative(quadratic, js.FSD())),
    "icx": Case(js.Conservative(quadratic, js.ICX())),
    "entropic": Case(
        lambda units: js.Conservative(quadratic, js.Entropic(0.2 * units.y_factor)), 1e-6
    ),
    "fsd_law": Case(lambda units: js.Conservative(wave(units), js.FSD(tail="lower")), TUNED),
    "calibrated": Case(lambda units: js.Calibrated(fixed_kriging(units), js.AVaR(0.5), 0.8)),
    "intervals": Case(js.WithIntervals(quadratic, folds=3)),
    "subspace": Case(js.InSubspace(quadratic, gradients=quadratic)),
    "categories": Case(categories),
    "shifted_rbf": Case(js.Conservative(js.RBF("cubic"), js.FSD())),
}


@pytest.mark.parametrize("check", [*ROWS, *CHECKS], ids=lambda check: check.__name__)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in CASES]
)
def test_contract(name, check):
    if check in ROWS:
        check(name, CASES[name])
    else:
        check(CASES[name])


def test_every_public_model_has_a_case():
    public = [getattr(js, name) for name in js.__all__]
    models = {each for each in public if isinstance(each, type) and issubclass(each, js.Model)}
    tested = [case.model for case in CASES.values()]
    tested += [each.model for each in tested if isinstance(each, Banded)]
    assert models - set(map(type, tested)) == {js.Model}


class Level(js.Surrogate):
    height: jax.Array
    inputs: int = eqx.field(static=True)

    @property
    def dimension(self):
        return self.inputs

    def value(self, point):
        return self.height


class Mean(js.Model):
    honours_weights: bool = eqx.field(static=True)

    def train(self, x, y, weights):
        height = weights @ y if self.honours_weights else jnp.mean(y)
        return Level(js.Diagnostics.of(jnp.sum(weights > 0), 1), height, x.shape[1])


def test_a_users_own_model_can_pass():
    case = Case(Mean(honours_weights=True))
    for check in CHECKS:
        check(case)


@pytest.mark.parametrize("check", CHECKS[:2], ids=lambda check: check.__name__)
def test_the_contract_catches_a_model_that_ignores_the_mask(check):
    with pytest.raises(AssertionError):
        check(Case(Mean(honours_weights=False)))
