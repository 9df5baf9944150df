"""Any jsurr model as a scikit-learn regressor. It needs the ``sklearn`` extra."""

import inspect
from typing import Any, Self

import jax
import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jsurr.core.fitting import fit
from jsurr.core.model import Model
from jsurr.core.per_run import map_per_run
from jsurr.ensemble.auto import Auto
from jsurr.errors import JsurrError
from jsurr.numerics.checks import as_weights


class SurrogateRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """``model`` is ``Auto()`` by default. A search can set its arguments, as in ``model__degree``.

    NumPy arrays go in and out, so it needs no ``enable_x64``, nor do the processes of a search.
    After ``fit``, the surrogate is ``surrogate_``.

    Examples:
        >>> import jsurr as js
        >>> SurrogateRegressor(js.ResponseSurface(1)).fit([[0], [1], [2]], [1, 3, 5]).predict([[4]])
        array([9.])
    """

    def __init__(self, model: Model | None = None) -> None:
        self.model = model

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        checks: Any = {"multi_output": True, "y_numeric": True, "ensure_min_samples": 2}
        x, y = map(np.asarray, validate_data(self, X, y, **checks))
        model = Auto() if self.model is None else self.model
        # To scikit-learn, a weight of 2 and a repeated row are the same thing.
        weights = as_weights(sample_weight, len(x))
        _, rows, copy_of = np.unique(np.c_[x, y], axis=0, return_index=True, return_inverse=True)
        with jax.enable_x64(True):
            model = map_per_run(lambda given: given.for_rows(rows, len(x)), model)
            surrogate = fit(model, x[rows], y[rows], np.bincount(copy_of.ravel(), weights))
            # JAX would unpickle its own arrays as 32-bit ones.
            self.surrogate_ = jax.device_get(surrogate)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with jax.enable_x64(True):
            return np.array(self.surrogate_(validate_data(self, X, reset=False)))

    def set_params(self, **params: Any) -> Self:
        own = {key: value for key, value in params.items() if not key.startswith("model__")}
        super().set_params(**own)
        for key in params.keys() - own.keys():
            self.model = _changed(self.model or Auto(), key.split("__")[1:], params[key])
        return self


def _changed(model: Any, path: list[str], value: Any) -> Any:
    """Models are immutable, so this builds one afresh, and its checks run again."""
    if not path:
        return value
    names = list(inspect.signature(type(model).__init__).parameters)[1:]
    if path[0] not in names:
        raise JsurrError(f'{type(model).__name__} has no argument "{path[0]}": only {names}.')
    arguments = {name: getattr(model, name) for name in names}
    return type(model)(**arguments | {path[0]: _changed(arguments[path[0]], path[1:], value)})
