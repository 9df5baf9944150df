"""Named runs with a tested model of each output: what the command line saves and reads."""

import dataclasses
import functools
import importlib.metadata
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array

from jsurr.analysis.goals import parse_limit, parse_risk
from jsurr.analysis.next_runs import suggest
from jsurr.analysis.optimization import MAX_NO_RESULT, Optimum, optimize_tested
from jsurr.analysis.sensitivity import ShapleyEffects, SobolIndices, shapley, sobol
from jsurr.analysis.study import Progress, quietly
from jsurr.bounds.calibrated import SAMPLES
from jsurr.bounds.randomness import Sample
from jsurr.bounds.risk_bound import bound_by_rows, bound_risks, survey_sample
from jsurr.bounds.risk_estimate import RiskEstimate
from jsurr.bounds.validated_fit import ValidatedFit
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_choice, as_confidence, as_names, as_seed, seeded_key
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate, width
from jsurr.data.arguments import as_runs
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.design_variables import as_design
from jsurr.io.frames import Frame, framed, is_frame, is_record
from jsurr.io.named_runs import NamedRuns, as_frame
from jsurr.io.tables.columns import Source
from jsurr.io.tables.points import read_points
from jsurr.io.tables.runs import read_runs
from jsurr.risk.names import parse_criterion, parse_measure
from jsurr.runtime.rows import in_blocks
from jsurr.workflow.outputs import (
    FittedOutput,
    check_output,
    choose_model,
    comparisons,
    named_groups,
    tested_output,
    with_failure_models,
)
from jsurr.workflow.predictions import tabulate
from jsurr.workflow.settings import Settings, fit_command
from jsurr.workflow.summary import as_data, as_text
from jsurr.workflow.tasks import OutputTasks
from jsurr.workflow.units import compare_with_problem, of_whole_numbers

DEFAULT_MEASURE = "avar:0.9"
# This gives shares to about 0.01, which is finer than a surrogate's own error in them.
SENSITIVITY_SAMPLES = 2**12


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Project:
    """It prints as ``jsurr fit`` does. Called on an array (m, d), it predicts (m, q)."""

    runs: NamedRuns
    outputs: tuple[FittedOutput, ...]
    settings: Settings

    @classmethod
    def fit(
        cls,
        table: Source,
        problem: str | Path | None = None,
        *,
        outputs: Sequence[str] = (),
        ignore: Sequence[str] = (),
        inputs: Sequence[str] = (),
        failed: Sequence[str | float] = (),
        categories: Sequence[str] = (),
        lower: Sequence[str] = (),
        groups: Sequence[str] = (),
        random_sample: bool = False,
        sheet: str | None = None,
        model: str | Model | None = None,
        conservative: str | None = None,
        measures: Sequence[str] = (),
        confidence: float = 0.95,
        seed: int = 0,
        progress: Progress = quietly,
    ) -> "Project":
        """What ``jsurr fit`` does, for a file or a DataFrame. The arguments are its options.

        ``progress`` is called with the task in hand and the share of the job that is done.
        """
        require_x64()
        runs = read_runs(
            table,
            problem,
            outputs,
            ignore,
            inputs=inputs,
            failed=failed,
            categories=categories,
            lower=lower,
            groups=groups,
            sheet=sheet,
        )
        # Mistakes are named now, and not after the fits.
        used = [choose_model(model, runs, runs.range_of(q)) for q in range(len(runs.output_names))]
        measures, confidence, seed = as_names(measures), as_confidence(confidence), as_seed(seed)
        random_sample = as_choice("random_sample", random_sample, (False, True))
        for text in measures:
            parse_measure(text)
            as_design(runs.inputs, None)
        if conservative is not None:
            parse_criterion(conservative)

        place = "the DataFrame" if is_frame(table) else str(table)
        strays = compare_with_problem(runs, place, problem)
        runs = dataclasses.replace(runs, remarks=(*runs.remarks, *strays, *of_whole_numbers(runs)))
        tasks = OutputTasks(place, runs.output_names, progress)
        tasks.run(lambda output, _: check_output(runs, output, model is None))

        columns = {"output": outputs, "ignore": ignore, "input": inputs, "failed": failed}
        columns |= {"category": categories, "lower": lower, "group": groups, "measure": measures}
        command = fit_command(
            table,
            problem,
            sheet=sheet,
            **{option: as_names(names) for option, names in columns.items()},
            random_sample=bool(random_sample),
            model=getattr(model, "label", model),
            conservative=conservative,
            confidence=confidence,
            seed=seed,
        )
        version = importlib.metadata.version("jsurr")
        asked = Settings(
            tuple(measures),
            confidence,
            seed,
            bool(conservative),
            command,
            version,
            bool(random_sample),
        )
        draws = named_groups(runs, asked)

        def tested() -> Project:
            fits = tasks.run(lambda q, report: tested_output(runs, q, used[q], draws, report), 0)
            if np.isnan(runs.y).any():
                tasks.report("Finding where runs fail")
                fits = with_failure_models(runs, fits)
            project = cls(runs, tuple(fits), asked)
            if project.settings.measures:
                tasks.report("Bounding the risk")
                _ = project.risks
            return project

        def compared() -> list[dict[str, Any]]:
            chosen = [None] * len(used) if model is None else used
            return tasks.run(
                lambda q, report: comparisons(runs, q, chosen[q], conservative, report), 1
            )

        project, rest = tasks.side_by_side([tested, compared], used[0])
        fits = (dataclasses.replace(a, **b) for a, b in zip(project.outputs, rest, strict=True))
        whole = cls(runs, tuple(fits), asked)
        vars(whole)["risks"] = project.risks
        return whole

    @property
    def dimension(self) -> int:
        return len(self.runs.input_names)

    @functools.cached_property
    def surrogates(self) -> list[Surrogate]:
        """What predicts each output: the conservative fit, if one was asked for."""
        chosen = [
            each.conservative.surrogate
            if each.conservative and self.settings.conservative
            else each.validated.surrogate
            for each in self.outputs
        ]
        return [each.with_input_names(self.runs.input_names) for each in chosen]

    def __call__(self, x: Any) -> Array:
        if is_frame(table := framed(x)):
            points = read_points(table, self.runs).x
            x = points[0] if is_record(x) else points
        surrogates = self.surrogates

        def outputs(points: Any) -> Array:
            return jnp.stack([surrogate(points) for surrogate in surrogates], axis=-1)

        return in_blocks(outputs, surrogates[0].as_points(x), width(surrogates[0]))

    def predict(self, table: Source, level: float = 0.9, *, sheet: str | None = None) -> Frame:
        """Each row's outputs, their intervals, and whether it extrapolates.

        An output with failed runs also gets a column such as ``y_fails``: the chance of no result.

        An interval is NaN where no held-out run speaks for it. ``attrs["remarks"]`` says why.
        """
        points = read_points(framed(table), self.runs, sheet)
        return tabulate(points, self.runs, self.outputs, self.settings.conservative, level)

    @property
    def measures(self) -> tuple[str, ...]:
        return self.settings.measures or (DEFAULT_MEASURE,)

    def risk(
        self,
        measures: Sequence[str] = (),
        confidence: float | None = None,
        *,
        outputs: Sequence[str] = (),
        design: Mapping[str, Any] | None = None,
        seed: int | None = None,
    ) -> dict[str, list[RiskEstimate]]:
        """``estimate_risk`` for each output, with no refit. The defaults are those of the fit."""
        runs, texts = self.runs, as_names(measures) or self.measures
        confidence, key = self._confidence(confidence), self._key(seed)
        chosen = as_design(runs.inputs, design)

        def of_output(output: int) -> list[RiskEstimate]:
            validated, own = self._tested(output)
            asked = [parse_measure(text, runs.tails[output]) for text in texts]
            if runs.inputs is None:
                found = bound_by_rows(validated.surrogate, own, self._sample, asked, confidence)
            else:
                found = bound_risks(
                    validated, own, runs.inputs, asked, confidence, key, SAMPLES, chosen
                )
            return [self._named(risk, output) for risk in found]

        wanted = map(runs.output, as_names(outputs) or runs.output_names)
        return {runs.output_names[output]: of_output(output) for output in wanted}

    @functools.cached_property
    def risks(self) -> dict[str, list[RiskEstimate]]:
        """For the measures that were named at the fit."""
        return self.risk() if self.settings.measures else {}

    def sensitivity(self, *, seed: int | None = None) -> dict[str, SobolIndices | ShapleyEffects]:
        """Sobol indices, or for correlated inputs Shapley effects, under ``runs.population()``."""
        inputs, key = self.runs.population(), self._key(seed)
        analyse, times = (sobol, 1) if inputs.independent else (shapley, 4)
        return {
            name: analyse(
                each.validated.surrogate, inputs, key=key, samples=times * SENSITIVITY_SAMPLES
            )
            for name, each in zip(self.runs.output_names, self.outputs, strict=True)
        }

    def suggest(
        self,
        n: int,
        measure: str | None = None,
        output: str | None = None,
        *,
        seed: int | None = None,
    ) -> Frame:
        """The next runs for one output. With no distributions, they fill the region of the runs.

        If fewer than ``n`` points are left to run, ``attrs["remarks"]`` says so.
        """
        runs, index = self.runs, self.runs.output(output)
        goal = None if measure is None else parse_measure(measure, runs.tails[index])
        validated, (x, y, *_) = self._tested(index)
        points = suggest(
            validated.surrogate,
            x,
            y,
            runs.population(),
            n,
            goal,
            key=self._key(seed),
            failures=validated.failures,
        )
        table = as_frame(points, runs.input_names, runs.levels, runs.is_whole)
        exhausted = (
            f"All but {len(table)} of the inputs' combinations have been run. Here they are."
        )
        table.attrs["remarks"] = [exhausted] if len(table) < n else []
        return table

    def optimize(
        self,
        minimize: str,
        subject_to: Sequence[str] = (),
        confidence: float | None = None,
        *,
        seed: int | None = None,
        max_no_result: float = MAX_NO_RESULT,
    ) -> Optimum:
        """``optimize``, for a cost like "mass" and limits like "deflection:avar:0.9<=0.11"."""
        runs, named = self.runs, (self.runs.output_names, self.runs.tails)
        if runs.inputs is None:
            raise JsurrError("No design variables are known. Fit again, with --problem.")
        limits = [parse_limit(text, *named) for text in as_names(subject_to)]
        asked = (self._confidence(confidence), self._key(seed))
        return optimize_tested(
            self._tested,
            runs.inputs,
            parse_risk(minimize, *named),
            limits,
            *asked,
            name=self._named,
            max_no_result=max_no_result,
        )

    def as_dict(self) -> dict[str, Any]:
        """What ``jsurr fit --json`` prints."""
        return as_data(self.runs, self.outputs, self.settings.measures, self.risks)

    def __repr__(self) -> str:
        return as_text(self.runs, self.outputs, self.risks, self.settings.conservative)

    def _tested(self, output: int) -> tuple[ValidatedFit, Runs]:
        return self.outputs[output].validated, self.runs.of_output(output)

    @functools.cached_property
    def _sample(self) -> Sample:
        groups = named_groups(self.runs, self.settings)
        whole = as_runs(self.runs.x, self.runs.y, None, groups=groups)
        return survey_sample(whole, self.settings.random_sample)

    def _named(self, risk: RiskEstimate, output: int) -> RiskEstimate:
        name = self.runs.output_names[output]
        return risk.by(self.outputs[output].model, name, self.runs.unit(name))

    def _confidence(self, confidence: float | None) -> float:
        return as_confidence(self.settings.confidence if confidence is None else confidence)

    def _key(self, seed: int | None) -> Array:
        return seeded_key(self.settings.seed if seed is None else seed)
