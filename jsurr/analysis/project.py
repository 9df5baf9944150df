"""Named runs with a tested model of each output: what the command line saves and reads."""

from collections.abc import Mapping, Sequence
from typing import Any

import equinox as eqx
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, PRNGKeyArray

from jsurr.analysis.goals import parse_limit, parse_risk
from jsurr.analysis.next_runs import suggest
from jsurr.analysis.optimization import Optimum, optimize_tested
from jsurr.analysis.risk_bound import as_design, bound_risks, fit_and_test
from jsurr.analysis.risk_estimate import RiskEstimate
from jsurr.conservative.calibrated import SAMPLES
from jsurr.conservative.evidence import Evidence
from jsurr.core.arguments import Runs, as_runs
from jsurr.core.fitting import as_model
from jsurr.core.model import Model
from jsurr.ensemble.auto import Auto
from jsurr.errors import JsurrError
from jsurr.inputs.distributions import Uniform
from jsurr.inputs.joint import Inputs
from jsurr.inputs.variations import Moved
from jsurr.numerics.checks import as_confidence, as_key
from jsurr.numerics.spelling import find_name
from jsurr.risk.names import parse_measure


class NamedRuns(eqx.Module):
    input_names: tuple[str, ...] = eqx.field(static=True)
    output_names: tuple[str, ...] = eqx.field(static=True)
    tails: tuple[str, ...] = eqx.field(static=True)  # each output's bad one
    x: Float[Any, "n d"]
    y: Float[Any, "n q"]
    inputs: Inputs | None

    def __check_init__(self) -> None:
        sizes = (len(self.input_names), len(self.output_names), len(self.tails))
        if (self.x.shape, self.y.shape, self.y.shape) != tuple((len(self.x), s) for s in sizes):
            raise JsurrError("x, y, their names and the tails differ in size.")

    def box(self) -> Inputs:
        """Uniform over the range of the runs."""
        low, high = np.min(self.x, axis=0), np.max(self.x, axis=0)
        spans = zip(self.input_names, low, high - low, strict=True)
        return Inputs({name: Moved(Uniform(0, 1), start, span) for name, start, span in spans})

    def of_output(self, output: int) -> Runs:
        return as_runs(self.x, np.asarray(self.y)[:, output], None)


class Project(eqx.Module):
    """Call it to predict, as a surrogate of several outputs: (m, d) gives (m, q)."""

    runs: NamedRuns
    evidence: tuple[Evidence, ...]  # for each output

    @classmethod
    def fit(cls, runs: NamedRuns, model: Model | None = None) -> "Project":
        """``model`` is ``Auto`` by default."""
        model, evidence = Auto(runs.inputs) if model is None else as_model(model), []
        for output, name in enumerate(runs.output_names):
            try:
                evidence.append(fit_and_test(model, runs.of_output(output)))
            except JsurrError as error:
                raise type(error)(f'output "{name}": {error}') from None
        return cls(runs, tuple(evidence))

    @property
    def dimension(self) -> int:
        return len(self.runs.input_names)

    def __call__(self, x: Any) -> Array:
        return jnp.stack([each.surrogate(x) for each in self.evidence], axis=-1)

    def risk(
        self,
        measures: Sequence[str],
        confidence: float = 0.95,
        *,
        design: Mapping[str, Any] | None = None,
        key: PRNGKeyArray | None = None,
    ) -> dict[str, list[RiskEstimate]]:
        """``estimate_risk`` for each output, with no refit. Measures are named like "avar:0.9"."""
        measures, runs = [measures] if isinstance(measures, str) else measures, self.runs
        settings = (as_confidence(confidence), as_key(key), SAMPLES, as_design(runs.inputs, design))
        return {
            name: bound_risks(
                self.evidence[output],
                runs.of_output(output),
                runs.inputs,
                [parse_measure(text, runs.tails[output]) for text in measures],
                *settings,
            )
            for output, name in enumerate(runs.output_names)
        }

    def suggest(
        self,
        n: int,
        measure: str | None = None,
        output: str | None = None,
        *,
        key: PRNGKeyArray | None = None,
    ) -> Float[Array, "n d"]:
        """``suggest`` for one output. With no distributions, it fills the box of the runs."""
        runs, names = self.runs, self.runs.output_names
        if output is None and len(names) > 1:
            raise JsurrError(f"Choose one with --output. The outputs are {', '.join(names)}.")
        index = 0 if output is None else find_name(output, names, "--output", "output")
        goal = None if measure is None else parse_measure(measure, runs.tails[index])
        x, y, _ = runs.of_output(index)
        inputs = runs.box() if runs.inputs is None else runs.inputs
        return suggest(self.evidence[index].surrogate, x, y, inputs, n, goal, key=key)

    def optimize(
        self,
        minimize: str,
        subject_to: Sequence[str] = (),
        confidence: float = 0.95,
        *,
        key: PRNGKeyArray | None = None,
    ) -> Optimum:
        """``optimize``, for a cost like "mass" and limits like "deflection:avar:0.9<=0.11"."""
        runs, named = self.runs, (self.runs.output_names, self.runs.tails)
        if runs.inputs is None:
            raise JsurrError("No design variables are known. Fit again, with --problem.")

        def tested(output: int) -> tuple[Evidence, Runs]:
            return self.evidence[output], runs.of_output(output)

        texts = [subject_to] if isinstance(subject_to, str) else subject_to
        cost, limits = parse_risk(minimize, *named), [parse_limit(text, *named) for text in texts]
        return optimize_tested(tested, runs.inputs, cost, limits, confidence, key)
