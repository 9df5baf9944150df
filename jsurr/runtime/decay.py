"""``exp(-s)``, which is most of a kernel model's work. On a CPU this is twice as fast as XLA's."""

import math

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jaxtyping import Array

# Beyond this the result is too small for a normal float, and counts as 0.
LARGEST = 700.0
# The series then errs by less than a rounding, for remainders within log(2) / 2.
DEGREE = 13
# Two parts of log(2). The first is short, so its products with whole numbers are exact.
_LOG2_HEAD, _LOG2_TAIL = 0.693359375, -2.1219444005469058277e-4


def decay(s: Array) -> Array:
    """``exp(-s)`` for s of at least 0."""
    return _DECAY.bind(s)


def _by_series(s: Array) -> Array:
    halvings = jnp.floor(jnp.minimum(s, LARGEST) * (1 / math.log(2)) + 0.5)
    remainder = (halvings * _LOG2_HEAD - s) + halvings * _LOG2_TAIL
    series = 1 / math.factorial(DEGREE)
    for power in reversed(range(DEGREE)):
        series = series * remainder + 1 / math.factorial(power)
    # Beside 2^52, a whole number fills a float's last bits. Shifted, they are a power's exponent.
    exponent = jax.lax.bitcast_convert_type((2.0**52 + 1023) - halvings, jnp.int64) << 52
    return jnp.where(s > LARGEST, 0.0, series * jax.lax.bitcast_convert_type(exponent, jnp.float64))


def _by_exp(s: Array) -> Array:
    return jax.lax.exp(jax.lax.neg(s))


def _on_cpu(s: Array) -> Array:
    # Lowering comes after tracing, and so maybe after a caller's block of 64 bits has ended.
    with jax.enable_x64(True):
        return _by_series(s) if s.dtype == jnp.float64 else _by_exp(s)


# A primitive, so that derivatives and exported code see the function and not its series.
_DECAY = Primitive("decay")
_DECAY.def_impl(_by_exp)
_DECAY.def_abstract_eval(lambda s: s)
mlir.register_lowering(_DECAY, mlir.lower_fun(_by_exp, multiple_results=False))
mlir.register_lowering(_DECAY, mlir.lower_fun(_on_cpu, multiple_results=False), platform="cpu")
# A derivative uses the value many times, and XLA would repeat the series for each use.
ad.primitive_jvps[_DECAY] = lambda primals, tangents: jax.jvp(
    _by_exp, tuple(primals), tuple(tangents)
)
batching.defvectorized(_DECAY)
