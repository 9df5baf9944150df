"""Criteria and measures as people type them."""

from collections.abc import Callable, Mapping
from typing import Any

from jsurr.errors import JsurrError
from jsurr.risk.criterion import Criterion
from jsurr.risk.measure import Measure
from jsurr.risk.orders import FSD, ICX
from jsurr.risk.probabilities import BufferedFailureProbability, FailureProbability
from jsurr.risk.quadrangles import Mean
from jsurr.risk.tails import AVaR, Quantile

# A colon marks the names that take a number.
_CRITERIA = {"fsd": FSD, "icx": ICX, "avar:": AVaR, "cvar:": AVaR}
_MEASURES = {
    "avar:": AVaR,
    "cvar:": AVaR,
    "quantile:": Quantile,
    "mean": Mean,
    "pof:": FailureProbability,
    "bpof:": BufferedFailureProbability,
}
MEASURE_PATTERN = "|".join(name.replace(":", r"\s*:.*") for name in _MEASURES)


def parse_criterion(text: str, tail: str = "upper") -> Criterion:
    return _parse(text, tail, _CRITERIA, "a criterion. Use fsd, icx or avar:0.9")


def parse_measure(text: str, tail: str = "upper") -> Measure:
    wanted = "a measure. Use avar:0.9, quantile:0.9, mean, pof:LIMIT or bpof:LIMIT"
    return _parse(text, tail, _MEASURES, wanted)


def _parse(text: str, tail: str, kinds: Mapping[str, Callable[..., Any]], wanted: str) -> Any:
    name, colon, number = text.lower().partition(":")
    try:
        return kinds[name.strip() + colon](*([float(number)] if colon else []), tail=tail)
    except JsurrError as error:
        raise JsurrError(f'"{text}": {error}') from None
    except (KeyError, ValueError):
        raise JsurrError(f'"{text}" is not {wanted}.') from None
