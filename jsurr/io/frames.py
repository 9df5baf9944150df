"""pandas, which takes half a second to import, and which a fit to a text file does not need."""

import importlib
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

import numpy as np

if TYPE_CHECKING:
    from pandas import DataFrame as Frame
else:
    Frame = Any


def pandas() -> Any:
    return importlib.import_module("pandas")


def is_frame(value: object) -> TypeGuard[Frame]:
    return "pandas" in sys.modules and isinstance(value, pandas().DataFrame)


def is_record(value: Any) -> bool:
    """Whether it is one point, as a dict or a Series of values by name."""
    if "pandas" in sys.modules and isinstance(value, pandas().Series):
        return any(isinstance(label, str) for label in value.index)
    return isinstance(value, Mapping) and all(np.ndim(each) == 0 for each in value.values())


def framed(value: Any) -> Any:
    """A record, or a dict of columns, as a DataFrame. Anything else stays as it is."""
    if is_record(value):
        return pandas().DataFrame([dict(value)])
    return pandas().DataFrame(value) if isinstance(value, Mapping) else value
