"""A project in words, and as plain data."""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from jsurr.analysis.study import as_share
from jsurr.bounds.failed_runs import chance_of_no_result
from jsurr.bounds.risk_estimate import RiskEstimate, common_scope
from jsurr.bounds.support import POOR_FIT
from jsurr.core.display import wrap
from jsurr.io.named_runs import NamedRuns
from jsurr.risk.names import parse_criterion
from jsurr.risk.wording import as_chance
from jsurr.workflow.findings import findings
from jsurr.workflow.outputs import ConservativeFit, FittedOutput

# An error between the levels of a grid is mentioned from this many times the held-out one.
NOTABLE = 1.2
SCOPE = (
    "The certificate covers these {runs} runs only. It is not a bound on the real system, whose "
    "risk can be higher than the surrogate's."
)
_IF_POOR = "Unless the output is mostly noise, add runs, or an input that is missing."
_BOTH_SIDES = (
    "High values count as the bad ones, except in the outputs that --lower or the problem file "
    "marks."
)
_IN_USE = {
    True: "predict and export use this fit. Intervals and bounds come from the model in use.",
    False: "To predict and export with it, add --conservative fsd.",
}
_MEANINGS = {
    "FSD": "no quantile, failure probability or AVaR of its predictions is {side} the data's",
    "ICX": "at no level is the tail average (AVaR) of its predictions {side} the data's",
    "AVaR": "the tail average of its predictions at that level is not {side} the data's",
}


@dataclasses.dataclass(frozen=True)
class Summary:
    """The figures and sentences for one output, which the terminal and the report share."""

    runs: NamedRuns
    output: int
    fitted: FittedOutput

    @property
    def name(self) -> str:
        return self.runs.output_names[self.output]

    @property
    def y(self) -> np.ndarray:
        return np.asarray(self.runs.y)[:, self.output]

    @property
    def count(self) -> int:
        return int(np.sum(~np.isnan(self.y)))

    @property
    def spread(self) -> float:
        return float(np.nanstd(self.y - np.nanmin(self.y)))

    @functools.cached_property
    def stepped(self) -> dict[str, int]:
        """How many levels each quantity has that was run on a few, and can lie between them."""
        runs, counts = self.runs, np.asarray(self.fitted.validated.grid.counts)
        steps = np.ptp(np.asarray(runs.x)[~np.isnan(self.y)], axis=0)
        gapless = runs.is_category | (runs.is_whole & (counts == steps + 1))
        return {
            runs.input_names[j]: int(counts[j]) for j in np.flatnonzero((counts > 0) & ~gapless)
        }

    @functools.cached_property
    def between_levels(self) -> float:
        """The RMSE to expect between them, in the inputs that have over two."""
        columns = [self.runs.input_names.index(n) for n, count in self.stepped.items() if count > 2]
        validated, x = self.fitted.validated, np.asarray(self.runs.x)[~np.isnan(self.y)]
        if not columns:
            return self.fitted.rmse
        added = validated.grid.typical_error(validated.surrogate, x, columns, self.runs.is_whole)
        return float(np.hypot(self.fitted.rmse, added))

    @property
    def is_poor(self) -> bool:
        return not self.between_levels <= POOR_FIT * self.spread

    @property
    def held_out(self) -> str:
        return "families of runs" if self.runs.family_count else "runs"

    @property
    def within_families(self) -> str:
        if (rmse := self.fitted.rmse_within) is None:
            return ""
        return f" Within the families that were run, the error is {self.measured(rmse)}."

    @property
    def of_levels(self) -> str:
        """What the held-out error leaves out, if that matters."""
        text, few = "", [name for name, count in self.stepped.items() if count == 2]
        if self.fitted.validated.grid.one_at_a_time:
            return " That holds only where one input moves at a time, as it does in the runs."
        if self.between_levels > NOTABLE * self.fitted.rmse + 1e-9 * self.spread:
            many = ", ".join(name for name in self.stepped if name not in few)
            text = (
                f" That holds only at the values of {many} that were run. Between them, expect "
                f"about {self.with_unit(self.between_levels, 2)} "
                f"({as_share(self.between_levels, self.spread)} of std)."
            )
        return text + f" Nothing tests it between the two values of {', '.join(few)}." * bool(few)

    @property
    def data(self) -> str:
        names, failed = self.runs.input_names, len(self.y) - self.count
        start = f"{self.count} runs of {len(names)} inputs ({', '.join(names)})."
        return start + f" Left out as failed: {failed} more." * (failed > 0)

    @functools.cached_property
    def no_result(self) -> float:
        """The chance of it, under the inputs' distribution; with none, in the runs."""
        if self.fitted.failures is None or self.runs.inputs is None:
            return 1 - self.count / len(self.y)
        return chance_of_no_result(self.fitted.failures, self.runs.inputs)

    @property
    def of_failures(self) -> str:
        """How often a run fails, and whether the inputs say where. Empty if none did."""
        if (failures := self.fitted.failures) is None:
            return ""
        scope = (
            "in cases like the runs"
            if self.runs.inputs is None
            else "under the inputs' distribution"
        )
        start = (
            f"The chance that a run gives no {self.name} is {as_chance(self.no_result)}, {scope}."
        )
        if failures.is_local:
            return f"{start} It depends on the inputs, and predict gives it for each row."
        return f"{start} The runs show no pattern in where that happens."

    @property
    def accuracy(self) -> str:
        fitted = self.fitted
        folds = "leave-one-out" if fitted.folds is None else f"{fitted.folds}-fold"
        unseen = " on new families" * bool(self.runs.family_count)
        text = f"Model in use: {fitted.model}. Its {folds} RMSE{unseen} is "
        text += f"{self.measured(fitted.rmse)}.{self.of_levels}{self.within_families}"
        text = " ".join([text, *findings(fitted.validated.surrogate, self.with_unit)])
        if self.spread == 0:
            return f"{text} The output is the same in every run."
        if self.is_poor:
            return f"{text} The fit is poor: it predicts little better than the mean. {_IF_POOR}"
        return text

    def with_unit(self, value: float, digits: int = 4) -> str:
        return f"{value:.{digits}g} {self.runs.unit(self.name)}".rstrip()

    def measured(self, error: float) -> str:
        return f"{self.with_unit(error)} ({as_share(error, self.spread)} of std)"

    def conservative(self, safe: ConservativeFit) -> list[str]:
        """A heading, and then its details."""
        criterion = parse_criterion(safe.criterion, self.runs.tails[self.output])
        upper, verdict = criterion.tail == "upper", "holds" if safe.margin >= 0 else "DOES NOT HOLD"
        side = "below" if upper else "more favourable than"
        meaning = _MEANINGS[type(criterion).__name__].format(side=side)
        return [
            f"Conservative fit: {safe.model}. The {criterion.tail} tail counts as the bad one.",
            f"RMSE on the runs: {self.measured(safe.rmse)}",
            f"Mean over-estimate: {safe.bias:.4g}",
            f"Certificate: {verdict} on the training runs (margin {safe.margin:.2g})",
            f"It checks that, at these runs, {meaning}.",
            SCOPE.format(runs=self.count),
        ]


def summaries(runs: NamedRuns, outputs: Sequence[FittedOutput]) -> list[Summary]:
    return [Summary(runs, output, fitted) for output, fitted in enumerate(outputs)]


def risks_as_text(runs: NamedRuns, risks: Mapping[str, Sequence[RiskEstimate]]) -> list[str]:
    """A paragraph for each output and one for all, as one section; or none, with no risks."""

    def text(name: str, own: Sequence[RiskEstimate]) -> str:
        lines = [wrap(risk.sentence(), "  ", hanging="    ") for risk in own]
        return "\n".join([f"Risk of {runs.titled(name)}", *lines])

    if not risks:
        return []
    notes = wrap(risk_notes([risk for own in risks.values() for risk in own]))
    return ["\n\n".join([*(text(name, own) for name, own in risks.items()), notes])]


def risk_notes(risks: Sequence[RiskEstimate]) -> str:
    """What the figures are for, and how to choose the other side."""
    from_rows = any(risk.from_rows and not risk.reason for risk in risks)
    scope = (
        common_scope(risks) + " In that case, give the distributions with --problem." * from_rows
    )
    if len({risk.measure.tail for risk in risks}) > 1:
        return f"{scope} {_BOTH_SIDES}"
    return f"{scope} {risks[0].other_side}"


def risks_as_data(measures: Sequence[str], risks: Sequence[RiskEstimate]) -> list[dict[str, Any]]:
    return [{"measure": text} | risk.as_dict() for text, risk in zip(measures, risks, strict=True)]


def as_text(
    runs: NamedRuns,
    outputs: Sequence[FittedOutput],
    risks: Mapping[str, Sequence[RiskEstimate]],
    conservative: bool,
) -> str:
    def text(summary: Summary) -> str:
        paragraphs = [wrap(f"{summary.name}: {summary.data}"), wrap(summary.accuracy)]
        if summary.of_failures:
            paragraphs.append(wrap(summary.of_failures))
        if summary.fitted.study:
            paragraphs.append(str(summary.fitted.study))
        if summary.fitted.conservative:
            heading, *details = summary.conservative(summary.fitted.conservative)
            details.append(_IN_USE[conservative])
            paragraphs.append("\n".join([wrap(heading), *(wrap(line, "  ") for line in details)]))
        return "\n\n".join(paragraphs)

    return "\n\n\n".join([*risks_as_text(runs, risks), *map(text, summaries(runs, outputs))])


def as_data(
    runs: NamedRuns,
    outputs: Sequence[FittedOutput],
    measures: Sequence[str],
    risks: Mapping[str, Sequence[RiskEstimate]],
) -> dict[str, Any]:
    def data(summary: Summary) -> dict[str, Any]:
        fitted, name = summary.fitted, summary.name
        found = {"risk": risks_as_data(measures, risks[name])} if risks else {}
        found |= {
            "inputs": list(runs.input_names),
            "unit": runs.unit(name),
            "runs": summary.count,
            "failed_runs": len(summary.y) - summary.count,
            "std": summary.spread,
            "model": {
                "model": fitted.model,
                "rmse": fitted.rmse,
                "folds": fitted.folds or summary.count,
                "families": runs.family_count or None,
                "rmse_within_families": fitted.rmse_within,
                "rmse_between_levels": summary.between_levels if summary.stepped else None,
            },
        }
        if fitted.failures is not None:
            found["no_result"] = summary.no_result
        if study := fitted.study:
            found |= {
                "folds": study.folds or study.runs,
                "leaderboard": list(map(dataclasses.asdict, study.leaderboard)),
                "ensemble_rmse": study.ensemble_rmse,
            }
        if safe := fitted.conservative:
            figures = {key: value for key, value in vars(safe).items() if key != "surrogate"}
            scope = SCOPE.format(runs=summary.count)
            found["conservative"] = figures | {"holds": safe.margin >= 0, "scope": scope}
        return found

    return {summary.name: data(summary) for summary in summaries(runs, outputs)}
