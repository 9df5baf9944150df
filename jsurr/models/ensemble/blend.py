"""A weighted mean of surrogates."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, PRNGKeyArray, Scalar

from jsurr.checks.values import as_choice
from jsurr.core.diagnostics import Diagnostics
from jsurr.core.fitting import audit
from jsurr.core.predictive import Gaussian, Mixture, Predictive, weighted_mean, weighted_sum
from jsurr.core.surrogate import Surrogate
from jsurr.data.arguments import as_points, as_runs
from jsurr.data.runs import Runs, fill_absent
from jsurr.errors import JsurrError
from jsurr.models.ensemble.weighting import RULES, weigh
from jsurr.runtime.compiling import compiled


class Blend(Surrogate):
    """What ``Auto`` and ``Ensemble`` fit. Its distribution is the mixture of its members'."""

    members: tuple[Surrogate, ...]
    weights: Float[Array, " k"]  # in the members' order; 0 for one that failed
    member_rmse: Float[Array, " k"] | None  # 0 for one that failed; None if not measured
    labels: tuple[str, ...] = eqx.field(static=True)

    @classmethod
    def of(
        cls,
        labels: Sequence[str],
        members: Sequence[Surrogate],
        weights: Array,
        member_rmse: Array | None,
    ) -> "Blend":
        leader = jax.tree.map(lambda leaf: leaf[jnp.argmax(weights)], _reports(members))
        members = jax.tree.map(lambda leaf: jnp.where(jnp.isfinite(leaf), leaf, 0.0), members)
        return cls(leader, tuple(members), weights, member_rmse, tuple(labels))

    @property
    def dimension(self) -> int:
        return self.members[0].dimension

    def value(self, point: Float[Array, " d"]) -> Scalar:
        return weighted_mean(self.weights, [member.value(point) for member in self.members])

    @property
    def output_range(self) -> tuple[Scalar, Scalar]:
        lows, highs = zip(*(member.output_range for member in self.members), strict=True)
        return jnp.min(jnp.stack(lows), axis=0), jnp.max(jnp.stack(highs), axis=0)

    @property
    def has_variance(self) -> bool:
        return self.member_rmse is not None or all(each.has_variance for each in self.members)

    def predictive(self, point: Float[Array, " d"]) -> Mixture:
        """A member that has no variance of its own has its held-out error as noise."""

        def of_member(k: int) -> Predictive:
            if self.members[k].has_variance:
                return self.members[k].predictive(point)
            assert self.member_rmse is not None
            return Gaussian(self.members[k].value(point), jnp.zeros(()), self.member_rmse[k] ** 2)

        return Mixture([of_member(k) for k in range(len(self.members))], self.weights)

    def covariance(self, points: Float[Array, "m d"]) -> Float[Array, "m m"]:
        centre = self.values(points)

        def about_centre(member: Surrogate) -> Array:
            offsets = member.values(points) - centre
            within = member.covariance(points) if member.has_variance else 0.0
            return within + jnp.outer(offsets, offsets)

        return weighted_sum(self.weights, [about_centre(member) for member in self.members])

    def paths(self, points: Float[Array, "m d"], n: int, key: PRNGKeyArray) -> Float[Array, "n m"]:
        """Each is one member's, drawn by the weights."""
        choice_key, path_key = jax.random.split(key)
        chosen = jax.random.choice(choice_key, len(self.members), (n, 1), p=self.weights)
        paths = jnp.zeros((n, len(points)))
        for k, member in enumerate(self.members):
            has_paths = member.has_variance
            own = member.paths(points, n, path_key) if has_paths else member.values(points)[None]
            paths = jnp.where(chosen == k, own, paths)
        return paths

    @property
    def trainable(self) -> Any:
        """The members' parameters, if all have some. The weights stay."""
        parts = tuple(member.trainable for member in self.members)
        return None if any(part is None for part in parts) else parts

    def with_trainable(self, parameters: Any) -> "Blend":
        pairs = zip(self.members, parameters, strict=True)
        return dataclasses.replace(self, members=tuple(m.with_trainable(p) for m, p in pairs))

    @property
    def penalties(self) -> Array:
        return jnp.concatenate([member.penalties for member in self.members])

    @property
    def chosen_terms(self) -> Array | int:
        return sum(member.chosen_terms for member in self.members)

    def reweighted(self, x: Any, y: Any, weighting: str = "press", weights: Any = None) -> "Blend":
        """The same members, weighted by their errors on a separate test set."""
        runs, outputs = as_runs(x, y, weights, self), self.output_shape
        as_points(runs.x[:0], self.dimension)
        if runs.y.size != len(runs.y) * self.diagnostics.failure.size:
            raise JsurrError(f"y has shape {runs.y.shape}. Give {(len(runs.y), *outputs)}.")
        runs = runs._replace(y=runs.y.reshape(len(runs.y), *outputs))
        blend = _reweighted(self, runs, as_choice("weighting", weighting, RULES))
        blend.diagnostics.raise_failure("Weighting by the test set")
        return blend.with_input_names(self.input_names)


def usable(members: Sequence[Surrogate]) -> Bool[Array, " k"]:
    return _reports(members).ok


def _reports(members: Sequence[Surrogate]) -> Diagnostics:
    return jax.tree.map(lambda *each: jnp.stack(each), *(m.diagnostics for m in members))


@compiled(2)
def _reweighted(blend: Blend, runs: Runs, weighting: str) -> Blend:
    def for_output(blend: Blend, test_y: Array) -> Blend:
        x, y, weights = fill_absent(runs.x, test_y, runs.weights)
        errors = jnp.stack([y - member.values(x) for member in blend.members])
        sound = usable(blend.members) & jnp.isfinite(jnp.sum(errors**2, axis=1))
        shares, rmse = weigh(weighting, errors, weights, sound)
        tested = audit(Diagnostics.of(jnp.sum(weights > 0), 1), shares, runs._replace(y=test_y))
        diagnostics = blend.diagnostics.unless_failed(tested)
        return dataclasses.replace(blend, diagnostics=diagnostics, weights=shares, member_rmse=rmse)

    for _ in runs.y.shape[1:]:
        for_output = jax.vmap(for_output, (0, 1))
    return for_output(blend, runs.y)
