"""scikit-learn's and SMT's Gaussian processes, with the same likelihoods at a tenth of the cost.

Both build the derivative of the kernel matrix for every length scale at every step. Here one
product with the squared differences between the runs gives the whole gradient (Rasmussen and
Williams, 2006, equation 5.9). Their starts, bounds and optimisers are their own. These classes are
for measuring errors, and never for timings.
"""

import numpy as np
from scipy import linalg
from scipy.spatial.distance import squareform
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from smt.surrogate_models import KRG


def _gaussian(squared_distances):
    """The correlation, and -2 times its derivative by the squared distance."""
    correlation = np.exp(-squared_distances / 2)
    return correlation, correlation


def _matern52(squared_distances):
    reach = np.sqrt(5 * squared_distances)
    decay = np.exp(-reach)
    return (1 + reach + reach**2 / 3) * decay, 5 / 3 * (1 + reach) * decay


class QuickRegressor(GaussianProcessRegressor):
    """For a kernel ``Constant * shape + White``, where the shape is Gaussian or Matérn 5/2."""

    def fit(self, x, y):
        first, second = np.triu_indices(len(x), 1)
        self._squared_differences = (x[first] - x[second]) ** 2
        self._shape = _matern52 if isinstance(self.kernel.k1.k2, kernels.Matern) else _gaussian
        return super().fit(x, y)

    def log_marginal_likelihood(self, theta=None, eval_gradient=False, clone_kernel=True):
        if not eval_gradient:
            return super().log_marginal_likelihood(theta, clone_kernel=clone_kernel)
        variance, lengths, noise = np.exp(theta[0]), np.exp(theta[1:-1]), np.exp(theta[-1])
        correlations, slopes = self._shape(self._squared_differences @ lengths**-2)
        covariance = squareform(variance * correlations)
        np.fill_diagonal(covariance, variance + noise + self.alpha)
        try:
            factor = linalg.cholesky(covariance, check_finite=False)
        except linalg.LinAlgError:
            return -np.inf, np.zeros_like(theta)
        y = self.y_train_
        weights = linalg.cho_solve((factor, False), y, check_finite=False)
        value = -y @ weights / 2 - np.log(np.diag(factor)).sum() - len(y) * np.log(2 * np.pi) / 2

        # Only the upper triangle of the inverse is filled in, and only that is read.
        sensitivity = np.outer(weights, weights) - linalg.lapack.dpotri(factor)[0]
        by_pair, trace = squareform(sensitivity, checks=False), np.trace(sensitivity)
        by_variance = variance * (by_pair @ correlations + trace / 2)
        by_lengths = variance * (by_pair * slopes) @ self._squared_differences / lengths**2
        return value, np.array([by_variance, *by_lengths, noise * trace / 2])


class QuickKriging(KRG):
    """For SMT's defaults: a Gaussian kernel, a constant trend and no noise."""

    _last_theta = None

    def _reduced_likelihood_function(self, theta):
        # The optimiser asks for the value and then the gradient at each point.
        if not np.array_equal(np.ravel(theta), self._last_theta):
            self._last_likelihood = super()._reduced_likelihood_function(theta)
            self._last_theta = np.array(theta).ravel()
        return self._last_likelihood

    def _reduced_likelihood_gradient(self, theta):
        _, fit = self._reduced_likelihood_function(theta)
        if not fit:  # the matrix was singular
            return super()._reduced_likelihood_gradient(theta)
        variance = (fit["sigma2"] + self.options["nugget"]) / self.y_std**2
        inverse = linalg.lapack.dpotri(fit["C"].T)[0]
        by_pair = squareform(inverse - fit["gamma"] * fit["gamma"].T / variance, checks=False)
        correlations = np.exp(-self.D @ np.ravel(theta))
        return 2 / np.log(10) * ((by_pair * correlations) @ self.D)[:, None], fit
