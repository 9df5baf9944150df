import jax
import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist

import jsurr as js

SIGMA = np.sqrt(np.log(1.25))
SCALE = 2 * np.sqrt(6) / np.pi
PAIRS = {
    "uniform": (js.Uniform(1, 3), stats.uniform(1, 2)),
    "normal": (js.Normal(5, 2), stats.norm(5, 2)),
    "lognormal": (js.LogNormal(4, 2), stats.lognorm(SIGMA, scale=4 / np.sqrt(1.25))),
    "gumbel": (js.Gumbel(10, 2), stats.gumbel_r(10 - np.euler_gamma * SCALE, SCALE)),
}
INPUTS = js.Inputs({name: ours for name, (ours, _) in PAIRS.items()})


def by_moments(make, theirs, *limits):
    return make(theirs.mean(), theirs.std(), *limits), theirs


PAIRS |= {
    "weibull": by_moments(js.Weibull, stats.weibull_min(1.7, scale=3)),
    "narrow weibull": by_moments(js.Weibull, stats.weibull_min(40, scale=3e8)),
    "gamma": by_moments(js.Gamma, stats.gamma(0.6, scale=2)),
    "narrow gamma": by_moments(js.Gamma, stats.gamma(400, scale=2)),
    "beta": by_moments(js.Beta, stats.beta(2, 5, 10, 4), 10, 14),
    "arcsine": by_moments(js.Beta, stats.beta(0.5, 0.5)),
    "triangular": (js.Triangular(1, 2, 5), stats.triang(0.25, 1, 4)),
    "ramp up": (js.Triangular(1, 5, 5), stats.triang(1, 1, 4)),
    "ramp down": (js.Triangular(1, 1, 5), stats.triang(0, 1, 4)),
    "log-uniform": (js.LogUniform(1e-3, 10), stats.loguniform(1e-3, 10)),
    "truncated": (js.Truncated(js.Normal(5, 2), 4, 9), stats.truncnorm(-0.5, 2, 5, 2)),
    "half normal": (js.Truncated(js.Normal(0, 2), low=0), stats.halfnorm(0, 2)),
}


@pytest.mark.parametrize("name", PAIRS)
def test_distribution_matches_scipy(name):
    ours, theirs = PAIRS[name]
    levels = np.array([1e-9, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])
    values = theirs.ppf(levels)
    np.testing.assert_allclose(jax.jit(ours.quantile)(levels), values, rtol=1e-9, atol=1e-15)
    np.testing.assert_allclose(jax.jit(ours.cdf)(values), levels, rtol=1e-6)
    assert ours.cdf(np.array([-1e99, 1e99])).tolist() == pytest.approx([0, 1], abs=1e-15)
    nodes, masses = map(np.asarray, jax.jit(ours.quadrature)())
    scores = (nodes - theirs.mean()) / theirs.std()
    moments = [masses @ scores**power for power in (1, 2, 3, 4)]
    np.testing.assert_allclose(moments, [0, 1, theirs.stats("s"), 3 + theirs.stats("k")], atol=1e-7)
    np.testing.assert_allclose([ours.mean, ours.std], [theirs.mean(), theirs.std()])


@pytest.mark.parametrize("name", ["normal", "lognormal", "gumbel", "weibull", "narrow gamma"])
def test_a_cut_far_out_in_either_tail(name):
    parent, theirs = PAIRS[name]
    levels = np.array([1e-3, 0.5, 0.999])

    @jax.jit
    def quantiles_and_levels(low, high):
        cut = js.Truncated(parent, low, high)
        return cut.quantile(levels), cut.cdf(cut.quantile(levels))

    for tail in (1e-12, 1e-100):
        upper = (theirs.isf(tail), np.inf), theirs.isf(tail * (1 - levels))
        lower = (-np.inf, theirs.ppf(tail)), theirs.ppf(tail * levels)
        for limits, expected in (upper, lower):
            values, found_levels = quantiles_and_levels(*limits)
            np.testing.assert_allclose(values, expected, rtol=1e-9)
            np.testing.assert_allclose(found_levels, levels, atol=1e-8)


@pytest.mark.parametrize(("low", "high"), [(6, np.inf), (-np.inf, -30), (12, 12.1)])
def test_the_moments_and_the_chaos_of_a_normal_cut_far_out(low, high):
    ours, theirs = js.Truncated(js.Normal(0, 1), low, high), stats.truncnorm(low, high)
    np.testing.assert_allclose([ours.mean, ours.std], [theirs.mean(), theirs.std()], rtol=1e-6)
    inputs = js.Inputs({"a": ours})
    x = inputs.sample(100, key=jax.random.key(0))
    assert stats.kstest(x[:, 0], theirs.cdf).pvalue > 0.01
    chaos = js.fit(js.PCE(inputs, 3), x, (x[:, 0] - theirs.mean()) ** 2)
    assert float(chaos.mean) == pytest.approx(theirs.var(), rel=1e-6)


def test_narrow_gammas_and_betas():
    levels = np.array([1e-4, 0.01, 0.3, 0.5, 0.52, 0.9, 1 - 1e-6])
    gammas = [stats.gamma(shape) for shape in (9e3, 1.1e4, 1e6, 1e8)]
    betas = [stats.beta(*ab) for ab in ((9e3, 1e6), (1.1e4, 1e6), (5e7, 5e7), (1e6, 2e4), (1e8, 3))]
    quantile = jax.jit(lambda ours: ours.quantile(levels))
    for make, family in ((js.Gamma, gammas), (js.Beta, betas)):
        for theirs in family:
            ours = make(theirs.mean(), theirs.std())
            misses = (quantile(ours) - theirs.ppf(levels)) / theirs.std()
            np.testing.assert_allclose(misses, 0, atol=1e-5)


def test_samples_follow_their_distributions():
    x = np.asarray(INPUTS.sample(5000, key=jax.random.key(0)))
    for column, (_, theirs) in zip(x.T, PAIRS.values(), strict=False):
        assert stats.kstest(column, theirs.cdf).pvalue > 0.01
    assert np.abs(np.corrcoef(x.T) - np.eye(4)).max() < 0.05


@pytest.mark.parametrize("n", [1, 2, 25])
def test_latin_hypercube_has_one_point_in_each_slice(n):
    unit = INPUTS.to_unit(js.latin_hypercube(INPUTS, n, key=jax.random.key(1)))
    slices = np.sort(np.floor(n * np.asarray(unit)), axis=0)
    np.testing.assert_array_equal(slices.T, np.tile(np.arange(n), (4, 1)))


def test_optimised_hypercube_beats_the_best_of_200_random_ones():
    unit = INPUTS.to_unit(js.latin_hypercube(INPUTS, 25, key=jax.random.key(2)))
    plain = (stats.qmc.LatinHypercube(4, seed=seed).random(25) for seed in range(200))
    assert pdist(unit).min() > 1.2 * max(pdist(design).min() for design in plain)


@pytest.mark.parametrize(
    "make", [js.Gamma, js.Weibull, lambda mean, std: js.Truncated(js.Normal(mean, std), low=2)]
)
def test_quantiles_are_differentiable_in_the_moments(make):
    quantile = jax.jit(lambda mean: make(mean, 1.0).quantile(0.8))
    difference = (quantile(3 + 1e-6) - quantile(3 - 1e-6)) / 2e-6
    assert jax.grad(quantile)(3.0) == pytest.approx(float(difference), rel=1e-6)


JOINED = js.Inputs(
    {name: PAIRS[name][0] for name in ("uniform", "lognormal", "gumbel")},
    correlation={("gumbel", "uniform"): -0.7, ("lognormal", "gumbel"): 0.4},
)


@pytest.mark.parametrize(
    "draw", [js.Inputs.sample, js.latin_hypercube, js.sobol_design], ids=lambda draw: draw.__name__
)
def test_the_copula_correlates_the_scores_and_keeps_the_marginals(draw):
    x = np.asarray(draw(JOINED, 2000, key=jax.random.key(0)))
    levels = np.array([PAIRS[name][1].cdf(x[:, j]) for j, name in enumerate(JOINED.names)])
    expected = [[1, 0, -0.7], [0, 1, 0.4], [-0.7, 0.4, 1]]
    np.testing.assert_allclose(np.corrcoef(stats.norm.ppf(levels)), expected, atol=0.05)
    assert min(stats.kstest(column, "uniform").pvalue for column in levels) > 0.01
    if draw is js.latin_hypercube:
        assert all(len(set(np.floor(2000 * column))) == 2000 for column in levels)
    np.testing.assert_allclose(JOINED.from_unit(JOINED.to_unit(x)), x, rtol=1e-9)


def test_sobol_points_are_balanced_and_extend():
    unit = np.asarray(INPUTS.to_unit(js.sobol_design(INPUTS, 64, key=jax.random.key(0))))
    assert len({tuple(cell) for cell in np.floor(8 * unit[:, :2])}) == 64
    fewer, other = (js.sobol_design(INPUTS, 20, key=jax.random.key(seed)) for seed in (0, 1))
    np.testing.assert_allclose(INPUTS.to_unit(fewer), unit[:20])
    assert not np.allclose(fewer, other)


def test_added_points_fill_the_empty_slices_and_keep_their_distance():
    old = js.latin_hypercube(INPUTS, 15, key=jax.random.key(0))

    def joined(optimise):
        new = js.latin_hypercube(INPUTS, 15, key=jax.random.key(1), existing=old, optimise=optimise)
        return np.asarray(INPUTS.to_unit(np.vstack([old, new])))

    assert all(len(set(np.floor(30 * column))) == 30 for column in joined(True).T)
    assert pdist(joined(True)).min() > 1.5 * pdist(joined(False)).min()


def correlated(**pairs):
    return js.Inputs(dict.fromkeys("abc", js.Normal(0, 1)), {tuple(k): v for k, v in pairs.items()})


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: js.Uniform(3, 1), "low < high"),
        (lambda: js.Normal(0, -1), "std must be positive"),
        (lambda: js.Gumbel(np.nan, 1), "mean must be finite"),
        (lambda: js.LogNormal(-1, 1), "mean must be positive"),
        (lambda: js.Beta(0.5, 0.5), "No beta distribution"),
        (lambda: js.Triangular(0, 3, 2), "mode from 0 to 2"),
        (lambda: js.LogUniform(0, 1), "low must be positive"),
        (lambda: js.Truncated(js.Normal(0, 1), 90), "next to no probability"),
        (lambda: js.Truncated(js.Normal(0, 1), 7, 6), "Give low < high"),
        (lambda: correlated(ab=0.9, ac=0.9), "not positive definite"),
        (lambda: correlated(ab=0.5, ba=0.2), "given twice"),
        (lambda: correlated(ad=0.5), "one of 'a', 'b', 'c', not 'd'"),
        (lambda: correlated(ab=1), r"inside \(-1, 1\)"),
        (lambda: js.latin_hypercube(INPUTS, 2, key=jax.random.key(0), existing=[[1]]), "points, 4"),
        (lambda: js.Inputs({}), "names and distributions"),
        (lambda: js.Inputs({"a": (0, 1)}), 'Input "a"'),
        (lambda: INPUTS.sample(0, key=jax.random.key(0)), "at least 1"),
        (lambda: INPUTS.from_unit(np.ones((2, 3))), "4 inputs"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_inputs_of_one_family_keep_their_own_columns_and_parameters():
    each = [js.Normal(1, 2), js.Uniform(0, 3), js.Normal(-4, 1), js.Gumbel(2, 1), js.Uniform(5, 6)]
    inputs = js.Inputs(dict(zip("abcde", each, strict=True)))
    scale = np.sqrt(6) / np.pi
    gumbel = stats.gumbel_r(2 - np.euler_gamma * scale, scale)
    known = [stats.norm(1, 2), stats.uniform(0, 3), stats.norm(-4, 1), gumbel, stats.uniform(5, 1)]
    levels = np.random.default_rng(0).random((16, 5))
    expected = np.column_stack([own.ppf(levels[:, j]) for j, own in enumerate(known)])
    np.testing.assert_allclose(inputs.quantiles(levels), expected, rtol=1e-12)
    np.testing.assert_allclose(inputs.levels(expected), levels, rtol=1e-10)
