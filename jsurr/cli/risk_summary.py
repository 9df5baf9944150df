"""Risk estimates in words, and as JSON."""

import math
from collections.abc import Sequence
from typing import Any

from jsurr.analysis.risk_estimate import PARTS, RiskEstimate
from jsurr.cli.terminal import wrap


def risk_as_text(risk: RiskEstimate) -> str:
    return wrap(risk.describe(), "  ", hanging="    ")


def risks_as_text(output: str, risks: Sequence[RiskEstimate]) -> str:
    scope = risks[0].scope + " Give the distributions with --problem." * risks[0].from_rows
    return "\n".join([f"Risk of {output}", *map(risk_as_text, risks), "", wrap(scope)])


def risks_as_data(measures: Sequence[str], risks: Sequence[RiskEstimate]) -> list[dict[str, Any]]:
    def figure(risk: RiskEstimate, name: str) -> float | None:
        value = float(getattr(risk, name))
        return value if math.isfinite(value) else None

    return [
        {
            "measure": measure,
            "estimate": figure(risk, "estimate"),
            "upper": figure(risk, "upper"),
            "reason": risk.reason,
            **{name: figure(risk, name) for name in ("confidence", *PARTS)},
            "tail": risk.measure.tail,
            "sample": "rows" if risk.from_rows else "inputs",
        }
        for measure, risk in zip(measures, risks, strict=True)
    ]
