"""The smooth problem inside a design optimisation: small fixed samples, and many starts."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import equinox as eqx
import jax
import jax.numpy as jnp
from jax.scipy.special import logit
from jaxtyping import Array, Float, PRNGKeyArray, Scalar

from jsurr.checks.precision import EPSILON
from jsurr.core.outcomes import sample_outcomes
from jsurr.core.surrogate import Surrogate
from jsurr.inputs.design_variables import at_design, design_columns
from jsurr.inputs.joint import Inputs
from jsurr.numerics.lagrangian import Round, augmented_lagrangian
from jsurr.numerics.scaling import safe_reciprocal
from jsurr.risk.measure import Measure
from jsurr.risk.sampling import LEAST_SAMPLES
from jsurr.runtime.compiling import compiled

PENALTIES, EVALUATIONS = (3.0, 10.0, 30.0, 100.0, 100.0), 12
# A start that breaks a limit by less than this share of its scale counts as feasible.
TOLERANCE = 2e-3
# This many of the points are enough to tell the starts apart.
ROUGH_POINTS = 32


class SampledRisk(eqx.Module):
    """A signed measure as a function of the design, on a few points that stay fixed."""

    surrogate: Surrogate
    measure: Measure
    points: Float[Array, "m d"]
    weights: Float[Array, " m"]
    columns: tuple[int, ...] = eqx.field(static=True)

    @classmethod
    def near(
        cls,
        design: Array,
        surrogate: Surrogate,
        measure: Measure,
        inputs: Inputs,
        key: PRNGKeyArray,
    ) -> "SampledRisk":
        points, outcomes = sample_outcomes(
            surrogate, at_design(inputs, design), [measure], LEAST_SAMPLES, key
        )
        return cls(
            surrogate, measure, points[0], outcomes.weights[0], tuple(design_columns(inputs))
        )

    def thinned(self) -> "SampledRisk":
        weights = self.weights[:ROUGH_POINTS]
        points = self.points[:ROUGH_POINTS]
        return dataclasses.replace(self, points=points, weights=weights / jnp.sum(weights))

    @jax.jit
    def __call__(self, design: Float[Array, " k"]) -> Scalar:
        chosen = jnp.broadcast_to(design, (len(self.points), len(design)))
        values = self.surrogate(self.points.at[:, self.columns].set(chosen))
        return self.measure.evaluate(self.measure.sign * values, self.weights)


class SampledLogOdds(SampledRisk):
    """Of a mean chance. That itself is flat where all runs fail, and would strand a search."""

    @jax.jit
    def __call__(self, design: Float[Array, " k"]) -> Scalar:
        return logit(jnp.clip(SampledRisk.__call__(self, design), EPSILON, 1 - EPSILON))


class DesignProblem(NamedTuple):
    cost: Callable[[Array], Scalar]  # a pytree
    risks: list[SampledRisk]
    ceilings: Float[Any, " limits"]
    low: Float[Array, " k"]
    high: Float[Array, " k"]

    def roughly(self, design: Array) -> "DesignProblem":
        """On fewer points, with limits that are just as tight at this design."""
        cost = self.cost.thinned() if isinstance(self.cost, SampledRisk) else self.cost
        rough = self._replace(cost=cost, risks=[risk.thinned() for risk in self.risks])
        return rough._replace(
            ceilings=self.ceilings + (rough.figures(design) - self.figures(design))[1:]
        )

    def figures(self, design: Array) -> Float[Array, " 1+limits"]:
        return jnp.stack([self.cost(design), *(risk(design) for risk in self.risks)])


@compiled()
def typical_changes(problem: DesignProblem, designs: Array) -> Float[Array, " 1+limits"]:
    """Of the cost and of each risk between designs. The median ignores a corner that explodes."""
    figures = jax.lax.map(problem.figures, designs)
    changes = jnp.median(jnp.abs(figures - jnp.median(figures, axis=0, keepdims=True)), axis=0)
    return jnp.maximum(changes, 1e-9 * jnp.max(jnp.abs(figures), axis=0))


@compiled()
def search(
    problem: DesignProblem, starts: Float[Array, "s k"], units: Array
) -> tuple[Array, Array]:
    """The best design, and whether it is feasible. If none is, the one that comes nearest."""
    centre, radius = (problem.low + problem.high) / 2, (problem.high - problem.low) / 2

    def design(angles: Array) -> Array:
        # Unlike a sigmoid, a sine reaches the bounds, where optima often lie.
        return jnp.clip(centre + radius * jnp.sin(angles), problem.low, problem.high)

    def scaled(angles: Array, _: Any = None) -> tuple[Scalar, Array]:
        figures = problem.figures(design(angles)) - jnp.append(0.0, problem.ceilings)
        figures *= safe_reciprocal(units)
        return figures[0], -figures[1:]

    def descend(start: Array) -> tuple[Array, Scalar, Scalar]:
        # On a bound itself the sine is flat, and the search could never leave it.
        angles = jnp.arcsin(jnp.clip((start - centre) / radius, -0.99, 0.99))
        rounds = Round(jnp.zeros(len(PENALTIES)), jnp.asarray(PENALTIES))
        found = augmented_lagrangian(scaled, angles, rounds, EVALUATIONS)
        return design(found.parameters), found.history.cost[-1], found.history.violation[-1]

    designs, costs, violations = jax.vmap(descend)(starts)
    feasible = (violations <= TOLERANCE) & jnp.isfinite(costs)
    best = jnp.nanargmin(
        jnp.where(jnp.any(feasible), jnp.where(feasible, costs, jnp.inf), violations)
    )
    return designs[best], feasible[best]


@compiled()
def explore(problem: DesignProblem, near: Array, starts: Array, units: Array) -> Array:
    """A rough search from many starts. The samples were drawn for the design ``near``."""
    return search(problem.roughly(near), starts, units)[0]
