"""The incomplete gamma and beta functions, for shapes of any size.

JAX sums series whose length grows with the shape, and cuts them short. For large shapes these use
the saddlepoint approximation instead, whose error falls as ``shape ** -1.5``.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.scipy.special import betainc, gammainc, gammaincc, ndtr
from jaxtyping import Array, ArrayLike

# From here on, the approximation is within about 1e-8 of a standard deviation.
LARGE_SHAPE = 1e4
# At such shapes, a value this share away from the mean has a tail too small for a float.
LARGEST_OFFSET = 0.5
# g(u) = 2/3 - u/2 + 2u^2/5 - ..., highest power first, which makes 2(u - log(1 + u)) = u^2(1 - ug).
_SERIES = np.array([2 * (-1) ** k / (k + 3) for k in reversed(range(40))])


def gamma_tail(shape: ArrayLike, x: ArrayLike, upper: ArrayLike) -> Array:
    """The probability above ``x`` where ``upper``, and else below it, at a scale of 1."""
    return jax.lax.cond(jnp.asarray(shape) < LARGE_SHAPE, _gamma, _large_gamma, shape, x, upper)


def beta_tail(a: ArrayLike, b: ArrayLike, width: ArrayLike, upper: ArrayLike) -> Array:
    """The probability within ``width`` of 1 where ``upper``, and else of 0."""
    near, far = jnp.where(upper, b, a), jnp.where(upper, a, b)
    return jax.lax.cond(jnp.minimum(a, b) < LARGE_SHAPE, betainc, _large_beta, near, far, width)


def _gamma(shape: Array, x: Array, upper: Array) -> Array:
    return jnp.where(upper, gammaincc(shape, x), gammainc(shape, x))


def _large_gamma(shape: Array, x: Array, upper: Array) -> Array:
    score = _normal_score(x / shape - 1, shape, 0.0)
    return ndtr(jnp.where(upper, -score, score))


def _large_beta(a: Array, b: Array, x: Array) -> Array:
    return ndtr(_normal_score(x * (a + b) / a - 1, a, a / b))


def _normal_score(offset: Array, a: Array, odds: Array | float) -> Array:
    """Barndorff-Nielsen's ``r + log(q / r) / r``, at ``1 + offset`` times a beta's mean.

    ``q`` is the offset in standard deviations, and ``r`` the signed root of the deviance.
    ``odds`` is ``a / b``; the gamma distribution is the limit at 0.
    """
    reach = LARGEST_OFFSET / jnp.maximum(odds, 1.0)
    offset = jnp.clip(offset, -reach, reach)
    near, far = jnp.polyval(_SERIES, offset), jnp.polyval(_SERIES, -odds * offset)
    skew = (near - odds * odds * far) / (1 + odds)
    # r = q sqrt(1 - shortfall). The offset is cancelled by hand, since it is 0 at the mean.
    shortfall = offset * skew
    r_per_offset = jnp.sqrt(a * (1 + odds) * (1 - shortfall))
    divisor = jnp.where(shortfall == 0, 0.5, shortfall)
    log_per_shortfall = jnp.where(shortfall == 0, 1.0, -jnp.log1p(-divisor) / divisor)
    return r_per_offset * offset + skew * log_per_shortfall / (2 * r_per_offset)
