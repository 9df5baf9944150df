import numpy as np
import pytest
from scipy.io import loadmat
from scipy.stats import qmc

from jsurr import problems


def test_truss_equals_public_finite_element_runs(data):
    runs = loadmat(data / "truss" / "Truss_Experimental_Design.mat")
    np.testing.assert_allclose(problems.truss(runs["X"]), -runs["Y"][:, 0], rtol=1e-12)


@pytest.mark.parametrize(
    ("name", "mean", "std"),
    [
        ("truss", 0.07940062, 0.01108378),
        ("wing_weight", 268.075, 48.082),
        ("borehole", 73.739, 28.596),
    ],
)
def test_published_moments(name, mean, std):
    problem = getattr(problems, name)
    y = problem(problem.inputs.from_unit(qmc.Sobol(len(problem.inputs), seed=0).random(2**16)))
    np.testing.assert_allclose([y.mean(), y.std()], [mean, std], rtol=1e-3)


def test_known_values():
    assert problems.branin([np.pi, 2.275]) == pytest.approx(0.397887358)
    assert problems.exponential(2)([1.0, 2.0]) == pytest.approx(np.exp(3))
