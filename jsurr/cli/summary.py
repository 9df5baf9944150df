"""A study in words, and as JSON."""

import math
from typing import Any

from jsurr.analysis.study import Study
from jsurr.cli.terminal import wrap
from jsurr.conservative.support import POOR_FIT
from jsurr.core.folds import MAX_RUNS_FOR_LEAVE_ONE_OUT

SCOPE = (
    "The certificate covers these {runs} runs only. It is not a bound on the real system, whose "
    "risk can be higher than the surrogate's. --measure gives such a bound."
)
_MEANINGS = {
    "FSD": "no quantile, failure probability or AVaR of its predictions is {side} the data's",
    "ICX": "at no level is the tail average (AVaR) of its predictions {side} the data's",
    "AVaR": "the tail average of its predictions at that level is not {side} the data's",
}


def as_text(output: str, inputs: list[str], study: Study) -> str:
    failed = f" Left out as failed: {study.failed_runs} more." if study.failed_runs else ""
    paragraphs = [
        wrap(f"{output}: {study.runs} runs of {len(inputs)} inputs ({', '.join(inputs)}).{failed}"),
        _validation(study),
        _leaderboard(study),
        *_warnings(study),
        _conservative(study),
        wrap(SCOPE.format(runs=study.runs)),
    ]
    return "\n\n".join(paragraphs)


def as_data(inputs: list[str], study: Study) -> dict[str, Any]:
    return {
        "inputs": inputs,
        "runs": study.runs,
        "failed_runs": study.failed_runs,
        "std": study.spread,
        "folds": study.folds or study.runs,
        "leaderboard": [
            {
                "model": entry.model.label,
                "rmse": None if math.isnan(entry.rmse) else entry.rmse,
                "weight": entry.weight,
                "remark": entry.remark,
            }
            for entry in study.leaderboard
        ],
        "ensemble_rmse": study.ensemble_rmse,
        "conservative": {
            "model": study.conservative.model.label,
            "criterion": study.conservative.criterion.label,
            "holds": bool(study.certificate.holds),
            "margin": float(study.certificate.margin),
            "bias": study.conservative_bias,
            "rmse": study.conservative_rmse,
            "scope": SCOPE.format(runs=study.runs),
        },
    }


def _share(value: float, study: Study) -> str:
    return f"{value / study.spread:.2%}" if study.spread > 0 else "-"


def _validation(study: Study) -> str:
    if study.folds is None:
        return "Leaderboard, by leave-one-out error. Each model is retuned for every run left out."
    return wrap(
        f"Leaderboard, by {study.folds}-fold cross-validation: beyond {MAX_RUNS_FOR_LEAVE_ONE_OUT} "
        "runs, retuning for every leave-one-out fold is too slow."
    )


def _leaderboard(study: Study) -> str:
    rows: list[tuple[str, ...]] = [("", "model", "RMSE", "of std", "ensemble weight")]
    for rank, entry in enumerate(study.leaderboard, 1):
        figures = (f"{entry.rmse:.4g}", _share(entry.rmse, study), f"{entry.weight:.3f}")
        rows.append(
            (str(rank), entry.model.label, *(("-",) * 3 if math.isnan(entry.rmse) else figures))
        )
    rmse = study.ensemble_rmse
    rows.append(("", "Ensemble (PRESS weights)", f"{rmse:.4g}", _share(rmse, study), ""))
    width = max(len(row[1]) for row in rows)
    lines = ("  {:>2}  {:{width}}  {:>10}  {:>8}  {:>15}".format(*row, width=width) for row in rows)
    return "\n".join(line.rstrip() for line in lines)


def _warnings(study: Study) -> list[str]:
    notes = [f"{e.model.label} is not blended: {e.remark}." for e in study.leaderboard if e.remark]
    if study.spread == 0:
        notes.append("The output is the same in every run.")
    elif study.leaderboard[0].rmse > POOR_FIT * study.spread:
        notes.append("The fit is poor: no model predicts much better than the mean. Add runs.")
    return [wrap(note) for note in notes]


def _conservative(study: Study) -> str:
    criterion, rmse = study.conservative.criterion, study.conservative_rmse
    verdict = "holds" if study.certificate.holds else "DOES NOT HOLD"
    margin = study.certificate.margin
    bad, side = (
        ("Large", "below") if criterion.tail == "upper" else ("Small", "more favourable than")
    )
    meaning = _MEANINGS[type(criterion).__name__].format(side=side)
    return "\n".join(
        [
            f"Conservative fit: {study.conservative.label}. {bad} outputs count as bad.",
            f"  RMSE on the runs: {rmse:.4g} ({_share(rmse, study)} of std)",
            f"  Mean over-estimate: {study.conservative_bias:.4g}",
            f"  Certificate: {verdict} on the training runs (margin {margin:.2g})",
            wrap(f"It checks that, at these runs, {meaning}.", "  "),
        ]
    )
