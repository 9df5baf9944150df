"""The float64 policy: required, and never switched on behind the user's back."""

import jax
import numpy as np

from jsurr.errors import JsurrError

EPSILON = float(np.finfo(np.float64).eps)


def enable_x64() -> None:
    """Switch JAX to 64-bit floats for the whole process. Call it before making any array."""
    jax.config.update("jax_enable_x64", True)


def require_x64() -> None:
    if jax.dtypes.canonicalize_dtype(np.float64) != np.float64:
        raise JsurrError(
            "jsurr needs 64-bit floats, and JAX is in 32-bit mode. "
            "Call js.enable_x64() at the start of your program."
        )
