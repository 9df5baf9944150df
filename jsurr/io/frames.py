"""pandas, which takes half a second to import, and which a fit to a text file does not need."""

import importlib
import sys
from typing import TYPE_CHECKING, Any, TypeGuard

if TYPE_CHECKING:
    from pandas import DataFrame as Frame
else:
    Frame = Any


def pandas() -> Any:
    return importlib.import_module("pandas")


def is_frame(value: object) -> TypeGuard[Frame]:
    return "pandas" in sys.modules and isinstance(value, pandas().DataFrame)
