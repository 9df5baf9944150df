"""``refine``: run a Python simulator until the bound is tight enough, keeping every run on disk."""

import dataclasses
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import PRNGKeyArray

from jsurr.analysis.next_runs import suggest
from jsurr.bounds.calibrated import SAMPLES, as_bounded_measure
from jsurr.bounds.failed_runs import fit_failures
from jsurr.bounds.risk_bound import bound_risks, fit_and_test
from jsurr.bounds.risk_estimate import RiskEstimate
from jsurr.checks.precision import require_x64
from jsurr.checks.values import as_confidence, as_count, as_floats, as_key, as_non_negative
from jsurr.core.fitting import as_model
from jsurr.core.model import Model
from jsurr.core.surrogate import Surrogate
from jsurr.data.runs import Runs
from jsurr.errors import JsurrError
from jsurr.inputs.design_variables import as_design
from jsurr.inputs.designs import latin_hypercube
from jsurr.inputs.discrete import are_whole, combinations, whole_inputs, without_repeats
from jsurr.inputs.joint import Inputs, as_inputs
from jsurr.io.named_runs import as_frame
from jsurr.io.tables.columns import read_columns
from jsurr.io.tables.table import Choices, as_table
from jsurr.io.writing import as_csv, write_text
from jsurr.models.ensemble.auto import Auto
from jsurr.risk.measure import Measure


@dataclasses.dataclass(frozen=True)
class Refinement:
    """The runs that ``refine`` made, their surrogate, and the last bound as ``risk``."""

    x: np.ndarray
    y: np.ndarray
    surrogate: Surrogate
    history: dict[int, RiskEstimate]  # by the number of runs, after each batch of this call
    converged: bool  # False if it stopped at max_runs, or had run every possible point

    @property
    def risk(self) -> RiskEstimate:
        return self.history[len(self.y)]


def refine(
    simulate: Callable[[np.ndarray], Any],
    inputs: Inputs,
    measure: Measure,
    path: str | Path,
    *,
    tolerance: float = 0.02,
    max_runs: int = 200,
    first_runs: int | None = None,
    batch: int = 10,
    model: Model | None = None,
    confidence: float = 0.95,
    key: PRNGKeyArray | None = None,
) -> Refinement:
    """Run a Latin hypercube, then batches from ``suggest``, until the bound is near the estimate.

    Args:
        simulate: takes one point, of shape (d,), and returns a number: NaN if the run failed.
        inputs: the distributions.
        measure: any that ``estimate_risk`` takes.
        path: a CSV file, rewritten after each run. The same call resumes from it.
        tolerance: stop once the bound is within this share of the estimate.
        max_runs: stop at this many runs in any case, those in the file included.
        first_runs: the size of the Latin hypercube. None is 4 for each input, and at least 30.
        batch: the runs between two fits.
        model: None is ``Auto(inputs)``.
        confidence: of the bound.
        key: for the designs and the samples. None is a fixed key.
    """
    require_x64()
    inputs, measure, key = as_inputs(inputs), as_bounded_measure(measure), as_key(key)
    as_design(inputs, None)
    model = Auto(inputs) if model is None else as_model(model)
    tolerance, confidence = as_non_negative("tolerance", tolerance), as_confidence(confidence)
    max_runs, batch = as_count("max_runs", max_runs, 5), as_count("batch", batch, 1)
    max_runs = int(min(max_runs, combinations(inputs)))
    first_runs = max(30, 4 * len(inputs)) if first_runs is None else first_runs
    first_runs = min(as_count("first_runs", first_runs, 5), max_runs)
    # The simulator may change the working folder.
    journal, history = _Journal(Path(path).resolve(), inputs), {}

    first_points = without_repeats(latin_hypercube(inputs, first_runs, key=key), inputs)
    journal.run(simulate, first_points[len(journal.y) :])
    # A batch that was cut short is planned again from the runs before it, and comes out the same.
    count = len(journal.y) - (len(journal.y) - first_runs) % batch
    while True:
        count = len(journal.y) if len(journal.y) >= max_runs else count
        runs, own_key = journal.first(count), jax.random.fold_in(key, count)
        validated = fit_and_test(model, runs).with_failures(fit_failures(runs))
        [risk] = bound_risks(validated, runs, inputs, [measure], confidence, own_key, SAMPLES)
        history[count] = risk
        tight = bool(abs(risk.upper - risk.estimate) <= tolerance * abs(risk.estimate))
        if count == len(journal.y) and (tight or count >= max_runs):
            surrogate = validated.surrogate.with_input_names(inputs.names)
            return Refinement(journal.x, journal.y, surrogate, history, tight)
        points = suggest(
            validated.surrogate,
            runs.x,
            runs.y,
            inputs,
            batch,
            measure,
            key=own_key,
            failures=validated.failures,
        )
        journal.run(simulate, points[len(journal.y) - count : max_runs - count])
        count = len(journal.y)


class _Journal:
    """The runs so far, which are always on disk too."""

    def __init__(self, path: Path, inputs: Inputs) -> None:
        self.path, self.names = path, [*inputs.names, "y_" if "y" in inputs.names else "y"]
        self.x, self.y = np.zeros((0, len(inputs))), np.zeros(0)
        self.whole = whole_inputs(inputs)
        if not path.exists():
            self._save()
        elif path.read_bytes() != self._text().encode():
            columns = read_columns(path)
            table = as_table(columns, Choices(failed="none"), dict.fromkeys(inputs.names, ()))
            self.names[-1], self.x, self.y = table.outputs[0], table.x, table.y[:, 0]
            extras = columns.remarks or any(table.units) or len(columns.names) > len(self.names)
            if extras or not columns.named:
                raise JsurrError(
                    f"{path}: it holds more than a header, the inputs and the output, which "
                    "rewriting it would lose. Give a copy without the rest."
                )

    def _text(self) -> str:
        # A journal that was begun elsewhere may hold fractions, which must not be lost.
        whole = self.whole & are_whole(self.x).all(axis=0)
        rows = np.column_stack([self.x, self.y])
        return as_csv(as_frame(rows, self.names, [()] * len(self.names), whole))

    def _save(self) -> None:
        write_text(self.path, self._text())

    def run(self, simulate: Callable[[np.ndarray], Any], points: Any) -> None:
        for point in np.asarray(points):
            output = as_floats("The simulator's result", simulate(point.copy()))
            if output.size != 1 or np.isinf(output).any():
                raise JsurrError(
                    f"The simulator returned {output} at {point}. Return one number, or NaN if "
                    f"the run failed. The earlier runs are in {self.path}."
                )
            self.x, self.y = np.vstack([self.x, point]), np.append(self.y, output)
            self._save()

    def first(self, count: int) -> Runs:
        return Runs(self.x[:count], self.y[:count], np.ones(count))
