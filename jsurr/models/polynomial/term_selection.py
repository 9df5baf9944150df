"""Forward selection of a sparse polynomial's terms.

A candidate is a parent times one more input's polynomial, of any degree. The parents are the
constant, the linear terms and the terms already chosen, so the candidates grow with the fit and
no set of all terms is ever formed. Each step takes the candidate whose gain in log-likelihood,
after refitting, most exceeds the cost of naming it. The best corrected leave-one-out error along
the way decides how many terms stay.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import gammaln
from jaxtyping import Array, ArrayLike, Bool, Float, Int, Scalar

from jsurr.models.polynomial.basis import powers_of
from jsurr.numerics.scaling import Scaling, safe_sqrt

MAX_INPUTS_IN_A_TERM = 5
# In nats. It makes a term of one more degree seven times less likely beforehand.
COST_OF_A_DEGREE = 2.0
# Of that, this much is waived for each degree that an input has already reached.
FAMILIAR = 1.0
# A term is as much less likely as each of its inputs is weaker than the strongest. An input that
# explains nothing yet counts as this share of y's spread.
WEAK = 0.03
# The share of the terms' cost that counts against stopping late.
STOPPING_PENALTY = 0.1
# The search ends after this many steps without a better error.
PATIENCE = 12
# Below this share of its squared norm, what is new in a candidate is rounding.
LEAST_NEW = 1e-9
# An error this small, in standard deviations of y, is an exact fit.
EXACT = 1e-12


def term_costs(degrees: Array, inputs: Array, dimension: Array) -> Array:
    """About minus the log prior probability of terms of these degrees in that many inputs."""
    choices = inputs * jnp.log(jnp.maximum(dimension, 1.0)) - gammaln(inputs + 1.0)
    return COST_OF_A_DEGREE * degrees + choices


def corrected_error(
    residuals: Array, leverages: Array, weights: Array, terms: ArrayLike, inverse_trace: Scalar
) -> Scalar:
    """Leave-one-out with Chapelle's correction, as Blatman and Sudret (2011) use it."""
    runs = jnp.sum(weights > 0)
    squares = weights @ (residuals / jnp.maximum(1 - leverages, 1e-12)) ** 2
    return safe_sqrt(squares * (runs + inverse_trace) / jnp.maximum(runs - terms, 0.5))


class _Search(NamedTuple):
    """Columns are multiplied by the roots of the weights. Parent ``d + k`` is chosen term k."""

    terms: Int[Array, ""]
    entries: Int[Array, "parents slots"]
    parents: Float[Array, "parents n"]
    norms: Float[Array, "parents c"]  # each candidate's, squared; 0 if it is not allowed
    unexplained: Float[Array, "parents c"]  # the part of that outside the chosen terms
    alignments: Float[Array, "parents c"]  # its product with the residuals
    costs: Float[Array, "parents c"]
    columns: Float[Array, "terms n"]  # the chosen terms, orthonormalised
    transform: Float[Array, "terms terms"]  # from the chosen terms to those columns
    residuals: Float[Array, " n"]
    explained: Float[Array, " terms"]  # the share of the variance that each took
    spent: Scalar
    best_terms: Int[Array, ""]
    best_error: Scalar


def select_terms(
    table: Float[Array, "n entries"],
    y: Array,
    weights: Array,
    informative: Bool[Array, " d"],
    most_terms: int,
) -> Int[Array, "slots terms"]:
    """The entries of a ``SparseBasis``."""
    size, d = table.shape[1], len(informative)
    roots, runs = jnp.sqrt(weights), jnp.sum(weights > 0)
    factors = jnp.where(jnp.tile(informative, size // d)[None] & (roots > 0)[:, None], table, 0.0)
    factors = factors[:, d:]
    powers, inputs = jnp.divmod(jnp.arange(d, size), d)
    slots = min(d, MAX_INPUTS_IN_A_TERM)

    def children(parent: Array, entries: Array, columns: Array, residuals: Array) -> tuple:
        own_powers, own_inputs = jnp.divmod(entries, d)
        count, degrees = jnp.sum(entries > 0) + 1, jnp.sum(own_powers) + powers
        repeats = jnp.any((own_inputs[:, None] == inputs[None]) & (entries > 0)[:, None], axis=0)
        allowed = ~repeats & (count <= slots) & (degrees < size // d)
        norms = jnp.where(allowed, parent**2 @ factors**2, 0.0)
        products = (jnp.vstack([residuals, columns]) * parent[None]) @ factors
        costs = term_costs(degrees, count, jnp.sum(informative))
        return norms, norms - jnp.sum(products[1:] ** 2, axis=0), products[0], costs

    def error(search: _Search) -> Scalar:
        residuals = search.residuals / jnp.where(roots > 0, roots, 1.0)
        leverages, trace = jnp.sum(search.columns**2, axis=0), jnp.sum(search.transform**2)
        corrected = corrected_error(residuals, leverages, weights, search.terms, trace)
        return corrected * jnp.exp(STOPPING_PENALTY * search.spent / runs)

    def familiarity(search: _Search) -> Float[Array, "parents c"]:
        """What a candidate's cost falls by, since its degrees in those inputs are in use."""
        own = powers_of(search.entries.T, d)
        reached = jnp.max(own[d:], axis=0)
        seen = jnp.sum(jnp.minimum(own, reached[None]), axis=1)
        return FAMILIAR * (seen[:, None] + jnp.minimum(powers, reached[inputs])[None])

    def heredity(search: _Search) -> Float[Array, "parents c"]:
        """A term is likelier if its inputs already explain much."""
        used = (powers_of(search.entries.T, d) > 0).astype(float)
        strengths = safe_sqrt(search.explained @ used[d:])
        logs = jnp.log((strengths + WEAK) / (jnp.max(strengths) + WEAK))
        return (used @ logs)[:, None] + logs[inputs][None]

    def add_term(search: _Search) -> _Search:
        new = search.unexplained > LEAST_NEW * search.norms
        gains = search.alignments**2 / (search.unexplained * (search.residuals @ search.residuals))
        scores = (
            -(runs - search.terms) / 2 * jnp.log1p(-jnp.minimum(gains, 1 - 1e-9)) - search.costs
        )
        scores += heredity(search) + familiarity(search)
        scores = jnp.where(new & (search.norms > 0), scores, -jnp.inf)
        parent, factor = jnp.unravel_index(jnp.argmax(scores), scores.shape)
        term = search.parents[parent] * factors[:, factor]
        entries = search.entries[parent].at[jnp.sum(search.entries[parent] > 0)].set(factor + d)

        # Gram-Schmidt, twice.
        overlaps = search.columns @ term
        overlaps += search.columns @ (term - overlaps @ search.columns)
        column = term - overlaps @ search.columns
        length, k = jnp.linalg.norm(column), search.terms
        column /= length
        coordinate = column @ search.residuals
        along = (search.parents * column[None]) @ factors
        search = search._replace(
            terms=k + 1,
            entries=search.entries.at[d + k].set(entries),
            parents=search.parents.at[d + k].set(term),
            columns=search.columns.at[k].set(column),
            transform=search.transform.at[k].set(
                (-overlaps @ search.transform).at[k].set(1) / length
            ),
            residuals=search.residuals - coordinate * column,
            explained=search.explained.at[k].set(coordinate**2),
            spent=search.spent + search.costs[parent, factor],
        )
        old = (search.norms, search.unexplained - along**2, search.alignments - coordinate * along)
        born = children(term, entries, search.columns, search.residuals)
        norms, unexplained, alignments, costs = (
            rows.at[d + k].set(row) for rows, row in zip((*old, search.costs), born, strict=True)
        )
        found = jnp.where(jnp.isfinite(jnp.max(scores)), error(search), jnp.inf)
        return search._replace(
            norms=norms,
            unexplained=unexplained,
            alignments=alignments,
            costs=costs,
            best_terms=jnp.where(found < search.best_error, k + 1, search.best_terms),
            best_error=jnp.fmin(found, search.best_error),
        )

    def unfinished(search: _Search) -> Array:
        limit = jnp.minimum(jnp.minimum(most_terms, 3 * runs // 4), search.best_terms + PATIENCE)
        return (search.terms < limit) & (search.best_error > EXACT)

    # The linear terms are parents 0 to d - 1, and the constant, which is term 0, is parent d.
    entries = jnp.zeros((d + 1, slots), int).at[:d, 0].set(d + jnp.arange(d))
    parents = jnp.vstack([factors[:, :d].T * roots[None], roots])
    residuals = roots * Scaling.of(y, weights)(y)
    residuals -= roots * (roots @ residuals)
    first = jax.vmap(children, (0, 0, None, None))(parents, entries, roots[None], residuals)

    def padded(rows: Array) -> Array:
        return jnp.pad(rows, ((0, most_terms - 1), (0, 0)))

    norms, unexplained, alignments, costs = map(padded, first)
    search = _Search(
        terms=jnp.asarray(1),
        entries=padded(entries),
        parents=padded(parents),
        norms=norms,
        unexplained=unexplained,
        alignments=alignments,
        costs=costs,
        columns=padded(roots[None]),
        transform=jnp.zeros((most_terms, most_terms)).at[0, 0].set(1.0),
        residuals=residuals,
        explained=jnp.zeros(most_terms),
        spent=jnp.zeros(()),
        best_terms=jnp.asarray(1),
        best_error=jnp.zeros(()),
    )
    search = jax.lax.while_loop(unfinished, add_term, search._replace(best_error=error(search)))
    return jnp.where(jnp.arange(most_terms)[None] < search.best_terms, search.entries[d:].T, size)
