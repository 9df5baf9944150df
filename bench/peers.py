"""Each peer as a function from runs to a predictor. Imports happen inside, in its own process."""

import numpy as np

from bench.optimum import monomials


def _on_standardised_inputs(fit):
    """The peers' defaults assume inputs of size 1."""

    def wrapped(x, y, *settings):
        centre, spread = x.mean(axis=0), x.std(axis=0)
        predict = fit((x - centre) / spread, y, *settings)
        return lambda points: np.ravel(predict((points - centre) / spread))

    return wrapped


def sklearn_regressor(dimension, kernel):
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    lengths = np.ones(dimension)
    shape = kernels.RBF(lengths) if kernel == "gaussian" else kernels.Matern(lengths, nu=2.5)
    return GaussianProcessRegressor(kernels.ConstantKernel() * shape, normalize_y=True)


@_on_standardised_inputs
def sklearn_gp(x, y, kernel):
    return sklearn_regressor(x.shape[1], kernel).fit(x, y).predict


@_on_standardised_inputs
def sklearn_tuned_gp(x, y, regressor=None):
    """A length scale for each input, noise, four starts, and the likelier of two kernels."""
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    lengths, bounds = np.full(x.shape[1], 2.0), (1e-1, 1e3)
    fits = [
        (regressor or GaussianProcessRegressor)(
            kernels.ConstantKernel(1.0, (1e-2, 1e6)) * shape
            + kernels.WhiteKernel(1e-4, (1e-12, 1)),
            normalize_y=True,
            n_restarts_optimizer=3,
            random_state=0,
        ).fit(x, y)
        for shape in (kernels.RBF(lengths, bounds), kernels.Matern(lengths, bounds, nu=2.5))
    ]
    return max(fits, key=lambda fit: fit.log_marginal_likelihood_value_).predict


def sklearn_leave_one_out(x, y):
    from sklearn.model_selection import LeaveOneOut, cross_val_predict

    x = (x - x.mean(axis=0)) / x.std(axis=0)
    regressor = sklearn_regressor(x.shape[1], "gaussian")
    return y - cross_val_predict(regressor, x, y, cv=LeaveOneOut(), n_jobs=-1)


def _sklearn_trees(kind, **settings):
    def fit(x, y):
        from sklearn import ensemble

        return getattr(ensemble, kind)(random_state=0, **settings).fit(x, y).predict

    return fit


SKLEARN_TREES = {
    "extra trees": _sklearn_trees("ExtraTreesRegressor", n_estimators=300),
    "boosted trees": _sklearn_trees(
        "GradientBoostingRegressor", n_estimators=500, learning_rate=0.03, subsample=0.7
    ),
}


def sklearn_quantile(x, y, degree, level):
    from sklearn.linear_model import QuantileRegressor

    features, spread = monomials(x, degree)[:, 1:], y.std()
    regressor = QuantileRegressor(quantile=level, alpha=0).fit(features, y / spread)
    return lambda points: spread * regressor.predict(features)


@_on_standardised_inputs
def sklearn_known_noise(x, y, noise_std):
    regressor = sklearn_regressor(x.shape[1], "gaussian")
    return regressor.set_params(alpha=noise_std**2 / y.var()).fit(x, y).predict


def sklearn_paths(x, y, paths):
    centre, spread = x.mean(axis=0), x.std(axis=0)
    regressor = sklearn_regressor(x.shape[1], "gaussian").fit((x - centre) / spread, y)
    return lambda points: regressor.sample_y((points - centre) / spread, paths).mean(axis=1)


@_on_standardised_inputs
def sklearn_log_polynomial(x, y, degree):
    from sklearn import compose, linear_model, pipeline, preprocessing

    model = pipeline.make_pipeline(
        preprocessing.PolynomialFeatures(degree), linear_model.LinearRegression()
    )
    wrapped = compose.TransformedTargetRegressor(model, func=np.log, inverse_func=np.exp)
    return wrapped.fit(x, y).predict


def sklearn_network(x, y, width):
    from sklearn.neural_network import MLPRegressor

    settings = {"alpha": 1e-5, "max_iter": 5000, "tol": 1e-8, "random_state": 0}
    return (
        MLPRegressor(hidden_layer_sizes=[width], activation="tanh", solver="lbfgs", **settings)
        .fit(x, y)
        .predict
    )


def scipy_law(x, y, law, initial):
    from scipy.optimize import least_squares

    best = least_squares(lambda p: law(p, x.T) - y, initial, method="lm", x_scale="jac").x
    return lambda points: law(best, points.T)


@_on_standardised_inputs
def egobox_kriging(x, y, kernel="SQUARED_EXPONENTIAL", trend="CONSTANT"):
    import egobox

    kernel, trend = getattr(egobox.CorrelationSpec, kernel), getattr(egobox.RegressionSpec, trend)
    return egobox.Gpx.builder(corr_spec=kernel, regr_spec=trend).fit(x, y).predict


def smt_kriging(x, y, **settings):
    from smt.surrogate_models import KRG

    return _smt_fit(KRG(print_global=False, **settings), x, y)


def smt_gradient_kriging(x, y, slopes):
    from smt.surrogate_models import GEKPLS

    limits = np.column_stack([x.min(axis=0), x.max(axis=0)])
    components = min(3, x.shape[1])
    settings = {"n_comp": components, "theta0": [1e-2] * components, "extra_points": components}
    model = GEKPLS(print_global=False, xlimits=limits, **settings)
    for column, derivatives in enumerate(slopes.T):
        model.set_training_derivatives(x, derivatives[:, None], column)
    return _smt_fit(model, x, y)


def _smt_fit(model, x, y):
    model.set_training_values(x, y)
    model.train()
    return lambda points: model.predict_values(points)[:, 0]


def scipy_gaussians(x, y, spread):
    from scipy.interpolate import RBFInterpolator

    return RBFInterpolator(x, y, kernel="gaussian", epsilon=np.log(2) ** 0.5 / spread, degree=0)


@_on_standardised_inputs
def scipy_rbf(x, y):
    from scipy.interpolate import RBFInterpolator

    return RBFInterpolator(x, y, kernel="cubic", degree=1)


@_on_standardised_inputs
def openturns_kriging(x, y):
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    kernel, trend = ot.SquaredExponential([1.0] * x.shape[1]), ot.ConstantBasisFactory(x.shape[1])
    fitter = ot.GaussianProcessFitter(x, y[:, None], kernel, trend.build())
    fitter.run()
    regression = ot.GaussianProcessRegression(fitter.getResult())
    regression.run()
    return regression.getResult().getMetaModel()


def openturns_laws(inputs):
    import openturns as ot

    laws = {
        "Uniform": lambda d: ot.Uniform(d.low, d.high),
        "Normal": lambda d: ot.Normal(d.mean, d.std),
        "LogNormal": lambda d: ot.LogNormalMuSigma(d.mean, d.std).getDistribution(),
        "Gumbel": lambda d: ot.GumbelMuSigma(d.mean, d.std).getDistribution(),
    }
    return [laws[type(each).__name__](each) for each in inputs.distributions]


def openturns_truss_failure(inputs, limit, seed):
    """Subset sampling of the compiled formula, with 100,000 points a step."""
    import openturns as ot

    ot.RandomGenerator.SetSeed(seed)
    laws = openturns_laws(inputs)
    chords = "(36*(P1+P6) + 100*(P2+P5) + 140*(P3+P4)) / (E1*A1)"
    diagonals = "sqrt(8) * (P1+P6 + 3*(P2+P5) + 5*(P3+P4)) / (E2*A2)"
    formula = ot.SymbolicFunction(inputs.names, [f"{chords} + {diagonals}"])
    output = ot.CompositeRandomVector(formula, ot.RandomVector(ot.JointDistribution(laws)))
    algorithm = ot.SubsetSampling(ot.ThresholdEvent(output, ot.Greater(), limit))
    algorithm.setMaximumOuterSampling(100)
    algorithm.setBlockSize(1000)
    algorithm.run()
    return algorithm.getResult().getProbabilityEstimate()


def openturns_pce(x, y, inputs, degree):
    import openturns as ot

    marginals = openturns_laws(inputs)
    basis = ot.OrthogonalProductPolynomialFactory(marginals)
    terms = basis.getEnumerateFunction().getBasisSizeFromTotalDegree(degree)
    law = ot.JointDistribution(marginals)
    algorithm = ot.LeastSquaresExpansion(x, y[:, None], law, basis, terms)
    algorithm.run()
    metamodel = algorithm.getResult().getMetaModel()
    return lambda points: np.ravel(metamodel(points))


def openturns_sparse_pce(x, y, laws, most_terms=1000):
    metamodel = _openturns_sparse_chaos(x, y, laws, most_terms).getMetaModel()
    return lambda points: np.ravel(metamodel(points))


def openturns_sobol(x, y, inputs, most_terms):
    """Total indices from the coefficients of its sparse chaos."""
    import openturns as ot

    chaos = _openturns_sparse_chaos(x, y, openturns_laws(inputs), most_terms)
    indices = ot.FunctionalChaosSobolIndices(chaos)
    return np.array([indices.getSobolTotalIndex(j) for j in range(len(inputs))])


def _openturns_sparse_chaos(x, y, laws, most_terms):
    """LARS on hyperbolic sets of rising degree. The least corrected leave-one-out error wins."""
    import openturns as ot

    ot.Log.Show(ot.Log.NONE)
    order = ot.HyperbolicAnisotropicEnumerateFunction(len(laws), 0.75)
    families = [ot.StandardDistributionPolynomialFactory(law) for law in laws]
    basis, results = ot.OrthogonalProductPolynomialFactory(families, order), []
    selection = ot.LeastSquaresMetaModelSelectionFactory(ot.LARS(), ot.CorrectedLeaveOneOut())
    for degree in range(1, 13):
        terms = order.getBasisSizeFromTotalDegree(degree)
        errors = [result.getErrorHistory() for result in results]
        # Two degrees that bring nothing end the search, as is usual.
        if terms > most_terms or (errors and np.argmin([min(e) for e in errors]) < len(errors) - 2):
            break
        algorithm = ot.FunctionalChaosAlgorithm(
            x,
            y[:, None],
            ot.JointDistribution(laws),
            ot.FixedStrategy(basis, terms),
            ot.LeastSquaresStrategy(selection),
        )
        algorithm.run()
        results.append(algorithm.getResult())
    return min(results, key=lambda result: min(result.getErrorHistory()))


@_on_standardised_inputs
def pyapprox_dominance(x, y, order, degree, standardise):
    """Its smoothing width is absolute, so it is timed on raw and on standardised outputs."""
    from pyapprox.probability import GaussianMarginal
    from pyapprox.surrogates.affine import basis, expansions, indices, univariate
    from pyapprox.surrogates.affine.expansions.fitters import stochastic_dominance
    from pyapprox.util.backends.numpy import NumpyBkd

    backend, dimension = NumpyBkd(), x.shape[1]
    families = univariate.create_bases_1d([GaussianMarginal(0, 1, backend)] * dimension, backend)
    terms = indices.compute_hyperbolic_indices(dimension, degree, 1.0, backend)
    polynomials = basis.OrthonormalPolynomialBasis(families, backend, terms)
    fitter = stochastic_dominance.FSDFitter if order == "FSD" else stochastic_dominance.SSDFitter
    centre, spread = (y.mean(), y.std()) if standardise else (0.0, 1.0)
    expansion = expansions.BasisExpansion(polynomials, backend, nqoi=1)
    fitted = fitter(backend).fit(expansion, x.T, (y[None] - centre) / spread).surrogate()
    return lambda points: centre + spread * fitted(points.T)
