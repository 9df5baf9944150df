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


@pytest.mark.parametrize("name", PAIRS)
def test_distribution_matches_scipy(name):
    ours, theirs = PAIRS[name]
    levels = np.array([1e-9, 0.01, 0.3, 0.5, 0.9, 1 - 1e-6])
    np.testing.assert_allclose(ours.quantile(levels), theirs.ppf(levels), rtol=1e-9)
    np.testing.assert_allclose(ours.cdf(theirs.ppf(levels)), levels, rtol=1e-6)
    np.testing.assert_allclose([ours.mean, ours.std], [theirs.mean(), theirs.std()])


def test_samples_follow_their_distributions():
    x = np.asarray(INPUTS.sample(5000, key=jax.random.key(0)))
    for column, (_, theirs) in zip(x.T, PAIRS.values(), strict=True):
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
    ("make", "message"),
    [
        (lambda: js.Uniform(3, 1), "low < high"),
        (lambda: js.Normal(0, -1), "std must be positive"),
        (lambda: js.Gumbel(np.nan, 1), "mean must be finite"),
        (lambda: js.LogNormal(-1, 1), "mean must be positive"),
        (lambda: js.Inputs({}), "names and distributions"),
        (lambda: js.Inputs({"a": (0, 1)}), 'Input "a"'),
        (lambda: INPUTS.sample(0, key=jax.random.key(0)), "at least 1"),
        (lambda: INPUTS.from_unit(np.ones((2, 3))), "4 inputs"),
    ],
)
def test_bad_settings(make, message):
    with pytest.raises(ValueError, match=message):
        make()
