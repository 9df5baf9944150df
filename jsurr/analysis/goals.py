"""What a design should minimise, and the limits that it must meet."""

import dataclasses
import re
from collections.abc import Sequence
from typing import Any

from jsurr.checks.spelling import find_name
from jsurr.checks.values import as_count, as_number
from jsurr.errors import JsurrError
from jsurr.risk.measure import Measure
from jsurr.risk.names import MEASURE_PATTERN, parse_measure
from jsurr.risk.probabilities import BufferedFailureProbability
from jsurr.risk.quadrangles import Mean
from jsurr.risk.tails import AVaR

_CONVEX = "Use an AVaR or the mean, or in a limit a buffered failure probability."


@dataclasses.dataclass(frozen=True)
class RiskOf:
    """A measure of one column of y. Compare it with a number to make a limit.

    Examples:
        >>> (RiskOf(AVaR(0.9), output=1) <= 0.11).bound
        0.11
    """

    measure: Measure
    output: int = 0

    def __post_init__(self) -> None:
        as_count("output", self.output, 0)
        if not isinstance(self.measure, AVaR | Mean | BufferedFailureProbability):
            found = getattr(self.measure, "label", type(self.measure).__name__)
            raise JsurrError(f"A design cannot be optimised for {found}. {_CONVEX}")

    def __le__(self, bound: Any) -> "Limit":
        measure = self.measure
        if not isinstance(measure, BufferedFailureProbability):
            return self._limit(bound, "upper")
        # That probability is at most p exactly when the worst p of the outcomes average less.
        share = as_number("A probability's limit", bound, lambda p: 0 < p < 1, "inside (0, 1)")
        return Limit(AVaR(1 - share, tail=measure.tail), self.output, measure.threshold)

    def __ge__(self, bound: Any) -> "Limit":
        if isinstance(self.measure, BufferedFailureProbability):
            raise JsurrError("A failure probability needs an upper limit. Use <=.")
        return self._limit(bound, "lower")

    def _limit(self, bound: Any, tail: str) -> "Limit":
        if isinstance(self.measure, Mean):
            return Limit(Mean(tail=tail), self.output, as_number("A limit", bound))
        if self.measure.tail != tail:
            raise JsurrError(
                f"{self.measure.label} averages the {self.measure.tail} tail. Limit an upper tail "
                "with <=, and a lower one with >=. Choose the lower with --lower in jsurr fit, or "
                'with tail="lower".'
            )
        return Limit(self.measure, self.output, as_number("A limit", bound))


@dataclasses.dataclass(frozen=True)
class Limit:
    measure: Measure
    output: int
    bound: float


def as_objective(risk: RiskOf) -> RiskOf:
    if isinstance(risk.measure, BufferedFailureProbability):
        raise JsurrError(f"{risk.measure.label} cannot be minimised. {_CONVEX}")
    return risk


def parse_risk(text: str, names: Sequence[str], tails: Sequence[str]) -> RiskOf:
    """From "deflection:avar:0.9". A name alone stands for its mean."""
    parts = re.fullmatch(rf"(.*?)\s*:\s*({MEASURE_PATTERN})", text.strip(), re.IGNORECASE)
    name, measure = parts.groups()[:2] if parts else (text.strip(), "mean")
    output = find_name(name, names, f'"{text}"', "output")
    return RiskOf(parse_measure(measure, tails[output]), output)


def parse_limit(text: str, names: Sequence[str], tails: Sequence[str]) -> Limit:
    """From "deflection:avar:0.9<=0.11"."""
    parts = re.fullmatch(r"(.*)([<>])=?\s*([-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?)\s*", text)
    if parts is None:
        raise JsurrError(f'"{text}" is not a limit. Write it like "deflection:avar:0.9<=0.11".')
    risk, bound = parse_risk(parts[1], names, tails), float(parts[3])
    return risk <= bound if parts[2] == "<" else risk >= bound
