"""The report's first lines, for a reader who knows no statistics."""

from jsurr.analysis.sensitivity import ShapleyEffects, SobolIndices
from jsurr.bounds.risk_estimate import RiskEstimate
from jsurr.bounds.support import LOOSE_FIT, POOR_FIT
from jsurr.risk.probabilities import Probability
from jsurr.risk.wording import in_words
from jsurr.workflow.summary import Summary

CLOSE_FIT = 0.05
# The inputs that are named explain this much together, and are at most so many.
MOST_OF_IT, MOST_NAMED = 0.7, 4


def accuracy(summary: Summary) -> str:
    if summary.spread == 0:
        return f"{summary.name} is the same in every run, so the model is that constant."
    share, worst = summary.fitted.rmse / summary.spread, summary.between_levels / summary.spread
    grades = {CLOSE_FIT: "closely", LOOSE_FIT: "fairly well", POOR_FIT: "only roughly"}
    grade = next((word for limit, word in grades.items() if worst <= limit), None)
    start = f"The model predicts {summary.name} {grade}."
    if grade is None:
        start = (
            f"Do not rely on this model: it predicts {summary.name} little better than the mean."
        )
    return (
        f"{start} On {summary.held_out} that it had not seen, it typically missed by "
        f"{summary.with_unit(summary.fitted.rmse, 2)}, which is {share:.1%} of the standard "
        f"deviation between runs.{summary.of_levels}{summary.within_families}"
    )


def risk(found: RiskEstimate, summary: Summary) -> str:
    def figure(value: float) -> str:
        return (
            f"{value:.4g}"
            if isinstance(found.measure, Probability)
            else summary.with_unit(value, 5)
        )

    subject = in_words(found.measure, summary.name, found.unit)
    if found.reason:
        return f"The runs support no estimate of the {subject}, and no bound. {found.reason}"
    opening = "In the cases that give a result, the" if found.no_result > 0 else "The"
    start = f"{opening} {subject} is estimated at {figure(float(found.estimate))}"
    return (
        f"{start}. With {found.percent} confidence it is {found.side} {figure(float(found.upper))}."
    )


def drivers(shares: SobolIndices | ShapleyEffects) -> str:
    ranking, named = shares.ranking, []
    for j, share in ranking[:MOST_NAMED]:
        if sum(part for _, part in named) < MOST_OF_IT * sum(part for _, part in ranking):
            named.append((shares.names[j], share))
    listed = ", ".join(f"{name} ({share:.0%})" for name, share in named)
    return f"In the model, its variance depends most on {listed}."
