"""Criteria as people type them."""

from jsurr.errors import JsurrError
from jsurr.risk.criterion import Criterion
from jsurr.risk.orders import FSD, ICX
from jsurr.risk.tails import AVaR

_PLAIN = {"fsd": FSD, "icx": ICX}
_WITH_NUMBER = {"avar": AVaR, "cvar": AVaR}


def parse_criterion(text: str) -> Criterion:
    name, colon, number = text.strip().lower().partition(":")
    try:
        return _WITH_NUMBER[name](float(number)) if colon else _PLAIN[name]()
    except JsurrError as error:
        raise JsurrError(f'"{text}": {error}') from None
    except (KeyError, ValueError):
        raise JsurrError(f'"{text}" is not a criterion. Use fsd, icx or avar:0.9.') from None
