"""Any jsurr model as a scikit-learn regressor. It needs the ``sklearn`` extra."""

import inspect
from typing import Any, Self

import jax
import numpy as np
from sklearn.base import BaseEstimator, MultiOutputMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from jsurr.checks.values import as_weights
from jsurr.conservative.model import Conservative
from jsurr.conservative.smoothed_fit import QUICK_START, Lagrangian
from jsurr.core.fitting import as_model, fit_checked
from jsurr.core.given import move_to_runs
from jsurr.core.model import Model
from jsurr.data.arguments import as_runs
from jsurr.errors import JsurrError
from jsurr.models.ensemble.auto import Auto
from jsurr.models.gp.kriging import Kriging
from jsurr.models.parametric import Parametric
from jsurr.models.polynomial.least_squares import ResponseSurface
from jsurr.models.wrappers.categories import WithCategories
from jsurr.risk.criterion import Criterion
from jsurr.risk.quadrangles import Quadrangle


class SurrogateRegressor(MultiOutputMixin, RegressorMixin, BaseEstimator):
    """``model`` is ``Auto()`` by default. A search can set its arguments, as in ``model__degree``.

    Keys nest through wrappers, criteria and a blend's members: ``model__model__degree``,
    ``model__criterion__level``, ``model__members__0__kernel``. ``get_params`` lists them all.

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
        if len(np.unique(x, axis=0)) < len(rows):
            # The output scatters at some point, so equal rows are runs of their own.
            rows = copy_of = np.arange(len(x))
        with jax.enable_x64(True):
            model, runs = move_to_runs(as_model(model), as_runs(x, y, weights, model))
            distinct = runs.at_rows(rows)._replace(weights=np.bincount(copy_of.ravel(), weights))
            surrogate = fit_checked(model, distinct)
            # JAX would unpickle its own arrays as 32-bit ones.
            self.surrogate_ = jax.device_get(surrogate)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        with jax.enable_x64(True):
            return np.array(self.surrogate_(validate_data(self, X, reset=False)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params = super().get_params(deep)
        return params | _nested_params("model", self.model) if deep else params

    def set_params(self, **params: Any) -> Self:
        super().set_params(**{k: v for k, v in params.items() if not k.startswith("model__")})
        if changes := _within("model", params):
            self.model = _changed(Auto() if self.model is None else self.model, changes)
        return self


def _within(name: str, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters ``name__key``, by key."""
    prefix = f"{name}__"
    return {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}


def _nested_params(path: str, part: Any) -> dict[str, Any]:
    params = {}
    for name, value in _arguments(part).items():
        params[f"{path}__{name}"] = value
        params |= _nested_params(f"{path}__{name}", value)
    return params


def _changed(part: Any, changes: dict[str, Any]) -> Any:
    """Models are immutable, so this builds one afresh, and its checks see all changes at once."""
    arguments = _arguments(part)
    for name in dict.fromkeys(key.partition("__")[0] for key in changes):
        if name not in arguments:
            raise JsurrError(
                f'{type(part).__name__} has no argument "{name}": only {list(arguments)}.'
            )
        if name in changes:
            arguments[name] = changes[name]
        if inner_changes := _within(name, changes):
            # The model may hold an object for a plain argument, as for solver=None or trend=1.
            inner = changes.get(name, getattr(part, name, arguments[name]))
            arguments[name] = _changed(inner, inner_changes)
    if isinstance(part, tuple | list):
        return tuple(arguments.values())
    return type(part)(**arguments)


def _arguments(part: Any) -> dict[str, Any]:
    """What builds an equal model, criterion or solver. A list of models has its places."""
    if isinstance(part, tuple | list) and all(isinstance(each, Model) for each in part):
        return {str(place): member for place, member in enumerate(part)}
    if not isinstance(part, Model | Criterion | Lagrangian):
        return {}
    names = list(inspect.signature(type(part).__init__).parameters)[1:]
    arguments = {name: getattr(part, name) for name in names if hasattr(part, name)}
    arguments |= _held_in_another_form(part)
    if set(arguments) != set(names):
        return {}  # a class of the user's that does not keep its arguments
    return arguments


def _held_in_another_form(part: Any) -> dict[str, Any]:
    match part:
        case Conservative() if part.solver == QUICK_START:
            return {"solver": None}
        case Kriging(trend=ResponseSurface(degree=0 | 1 | 2 as degree)):
            return {"trend": degree}
        case WithCategories():
            return {"levels": dict(part.levels)}
        case Parametric():
            return {
                "function": part.formula.function,
                "initial": part.formula.assemble(part.numbers),
            }
        case Quadrangle():
            given, other = ("utility", "regret") if part.is_utility else ("regret", "utility")
            return {given: part.function, other: None}
    return {}
