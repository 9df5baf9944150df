"""Polynomial chaos that picks its own terms."""

from typing import cast

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsurr.checks.values import as_count
from jsurr.core.cross_validation import root_mean_square
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.screening import Screening
from jsurr.data.redundancy import informative_inputs
from jsurr.data.runs import Runs
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.models.polynomial.basis import Recurrence, SparseBasis
from jsurr.models.polynomial.least_squares import (
    Chaos,
    PolynomialModel,
    as_degree,
    chaos_recurrence,
    least_squares,
)
from jsurr.models.polynomial.term_selection import corrected_error, select_terms, term_costs
from jsurr.numerics.least_squares import orthonormalise
from jsurr.numerics.scaling import safe_reciprocal

# A step weighs (inputs + terms) x inputs x degree candidates, so many inputs get a lower degree.
DEGREE, MANY_INPUTS, DEGREE_FOR_MANY_INPUTS = 14, 25, 6
# The share of the terms' cost that counts against this model when Auto compares it with others.
SCREENING_PENALTY = 0.4
# An input's tail has the scale of the mean gap between this many of its most extreme values.
TAIL_RUNS = 5
# Two nodes and their probabilities, with the first two moments of an exponential distribution.
TAIL_STEPS, TAIL_SHARES = np.array([0.5, 3.0]), np.array([0.8, 0.2])


class SparsePCE(PolynomialModel[Chaos]):
    """A PCE of few terms, grown one term at a time. It needs far fewer runs than a full one.

    Args:
        inputs: the distributions. Without them they are estimated from the runs, and
            the surrogate has no ``mean`` or ``std``.
        max_degree: the highest total degree. None is 14, or 6 beyond 25 inputs.
        max_terms: the most terms.
    """

    inputs: Inputs | None
    max_degree: int | None = eqx.field(static=True)
    max_terms: int = eqx.field(static=True)

    def __init__(
        self, inputs: Inputs | None = None, *, max_degree: int | None = None, max_terms: int = 200
    ) -> None:
        self.inputs = None if inputs is None else as_inputs(inputs)
        self.max_degree = None if max_degree is None else as_degree("max_degree", max_degree, 1)
        self.max_terms = as_count("max_terms", max_terms, 2)

    def basis(self, x: Array, y: Array, weights: Array) -> SparseBasis:
        degree = self._degree(x.shape[1])
        if self.inputs is None:
            recurrence = Recurrence.orthonormal_on(*_with_tails(x, weights), degree)
        else:
            recurrence = chaos_recurrence(self.inputs, x.shape[1], degree)
        data = jax.lax.stop_gradient((jax.vmap(recurrence.table)(x), y, weights))
        chosen = select_terms(*data, informative_inputs(x, weights), self._terms(len(y)))
        return SparseBasis(recurrence, chosen.astype(float))

    def train(self, x: Array, y: Array, weights: Array) -> Chaos:
        return self.fit_screened(Runs(x, y, weights))[0]

    def fit_screened(self, runs: Runs) -> tuple[Chaos, Screening]:
        x, y, weights = runs.filled()
        basis, count = self.basis(x, y, weights), jnp.sum(weights > 0)
        terms = orthonormalise(jax.vmap(basis)(x), weights)
        # Without inputs it is a plain Polynomial, which a type checker cannot know.
        fitted = cast(Chaos, least_squares(basis, terms, Runs(x, y, weights), self.inputs))
        # It takes only as many terms as the runs allow.
        needed = jnp.count_nonzero(fitted.coefficients[1:]) + 2
        fitted = fitted.with_diagnostics(Diagnostics.of(count, needed))

        (columns, transform, kept), centred = terms, y - weights @ y
        residuals = centred - columns @ ((weights * centred) @ columns)
        leverages = weights * jnp.sum(columns**2, axis=1)
        error = corrected_error(residuals, leverages, weights, jnp.sum(kept), jnp.sum(transform**2))
        powers, varying = basis.powers, jnp.sum(informative_inputs(x, weights))
        costs = term_costs(jnp.sum(powers, axis=1), jnp.sum(powers > 0, axis=1), varying)
        error *= jnp.exp(SCREENING_PENALTY * jnp.sum(costs) / count)

        assert fitted.scatter is not None
        noise, slack = fitted.scatter.noise, jnp.maximum(1 - leverages, 1e-12)
        optimism = error * safe_reciprocal(root_mean_square(residuals / slack, weights))
        screening = Screening(y - residuals / slack, noise / slack, optimism, weights > 0)
        # Terms that were chosen by y flatter the residuals. The coefficients' variance is raised
        # until, on average at the runs, the whole variance is that corrected error's square.
        growth = (error**2 - noise) * safe_reciprocal(noise * (needed - 1) / count)
        root = jnp.sqrt(jnp.fmax(jnp.nan_to_num(growth, posinf=1.0), 1.0)) * fitted.scatter.root
        return eqx.tree_at(lambda polynomial: polynomial.scatter.root, fitted, root), screening

    def _degree(self, dimension: int) -> int:
        return self.max_degree or (DEGREE if dimension <= MANY_INPUTS else DEGREE_FOR_MANY_INPUTS)

    def _terms(self, runs: int) -> int:
        return max(2, min(self.max_terms, 3 * runs // 4))

    def workspace(self, runs: int, dimension: int) -> int:
        parents = dimension + self._terms(runs)
        return 4 * (runs + parents) * (parents + dimension * self._degree(dimension))


def _with_tails(x: Array, weights: Array) -> tuple[Array, Array]:
    """Each input's values and probabilities, with an exponential tail beyond either end.

    On the runs alone, a polynomial of high degree looks harmless and then explodes past them.
    """

    def beyond_largest(x: Array) -> Array:
        least = jnp.min(x, axis=0, keepdims=True)
        padded = jnp.vstack([jnp.where(weights[:, None] > 0, x, least), *[least] * TAIL_RUNS])
        top = jax.lax.top_k(padded.T, TAIL_RUNS)[0].T
        return top[:1] + jnp.outer(TAIL_STEPS, (top[0] - top[-1]) / (TAIL_RUNS - 1))

    nodes = jnp.vstack([x, beyond_largest(x), -beyond_largest(-x)])
    masses = jnp.append(weights, np.tile(TAIL_SHARES, 2) / jnp.sum(weights > 0, dtype=float))
    return nodes, jnp.broadcast_to(masses[:, None] / jnp.sum(masses), nodes.shape)
