import equinox as eqx
import jax
import jax.numpy as jnp
import pytest

import jsurr as js
from jsurr.testing import CHECKS, Case

# Tuning stops at a tolerance, and favours flat, ill-conditioned kernels.
TUNED = 1e-4


def with_inputs(make):
    def inputs(factors, shifts):
        (a, b), (c, d) = factors, shifts
        return js.Inputs({"u": js.Uniform(c, a + c), "v": js.Gumbel(0.5 * b + d, 0.3 * b)})

    return Case(make(inputs((1, 1), (0, 0))), rescaled=make(inputs(Case.X_FACTORS, Case.X_SHIFTS)))


def fixed_kriging(lengths):
    return js.Kriging("matern32", trend=1, length_scale=lengths, nugget=1e-3)


quadratic = js.ResponseSurface(2)
CASES = {
    "response_surface": Case(quadratic),
    "pce": with_inputs(lambda inputs: js.PCE(inputs, 3)),
    "rbf": Case(js.RBF(), TUNED),
    "rbf_interpolating": Case(js.RBF("cubic", smoothing=0)),
    "kriging": Case(js.Kriging(), TUNED),
    "kriging_fixed": Case(fixed_kriging(0.5), rescaled=fixed_kriging(0.5 * Case.X_FACTORS)),
    "ensemble": Case(js.Ensemble([js.RBF("thin_plate"), quadratic])),
    "avar": Case(js.Conservative(quadratic, js.AVaR(0.7))),
    "fsd": Case(js.Conservative(quadratic, js.FSD())),
    "icx": Case(js.Conservative(quadratic, js.ICX())),
    "shifted_rbf": Case(js.Conservative(js.RBF("cubic"), js.FSD())),
}


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=pytest.mark.xdist_group(name)) for name in CASES]
)
def test_contract(name, check):
    check(CASES[name])
    if check is CHECKS[-1]:
        jax.clear_caches()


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
