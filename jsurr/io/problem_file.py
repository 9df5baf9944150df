"""``problem.toml``: the inputs' distributions, the outputs, and which of their tails is bad."""

import dataclasses
import inspect
import math
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jsurr.errors import JsurrError
from jsurr.inputs.bounded import LogUniform, Triangular, Truncated
from jsurr.inputs.distributions import Distribution, Gumbel, LogNormal, Normal, Uniform, Weibull
from jsurr.inputs.joint import Inputs
from jsurr.inputs.pearson import Beta, Gamma
from jsurr.inputs.variations import Design
from jsurr.io.cells import read_text
from jsurr.numerics.spelling import find_name

_FAMILIES = (Normal, LogNormal, Uniform, Gumbel, Weibull, Gamma, Beta, Triangular, LogUniform)
DISTRIBUTIONS: dict[str, type] = {kind.__name__.lower(): kind for kind in (*_FAMILIES, Design)}
_TAILS = ["upper", "lower"]


@dataclasses.dataclass(frozen=True)
class ProblemFile:
    inputs: Inputs
    outputs: dict[str, str]  # each name, with its bad tail; empty if the file names none


def read_problem(path: str | Path) -> ProblemFile:
    """Keys match in any letter case. A key that is not known is an error."""
    try:
        tree = tomllib.loads(read_text(Path(path)))
    except tomllib.TOMLDecodeError as error:
        raise JsurrError(
            f"{path}: not valid TOML: {error}. Put text in quotes, and write numbers like 0.5."
        ) from None
    tree = _section(tree, str(path), ["inputs", "outputs", "correlation"], ["inputs"])
    entries = _as_table(tree["inputs"], f"{path}, inputs")
    if not entries:
        raise JsurrError(f"{path}: no input is listed. Add a section such as [inputs.load].")
    named = {
        name: _distribution(each, f"{path}, [inputs.{name}]") for name, each in entries.items()
    }
    correlation = _correlation(tree.get("correlation", {}), list(named), f"{path}, [correlation]")
    outputs = _outputs(tree.get("outputs", []), f"{path}, outputs")
    if both := [name for name in outputs if name in named]:
        raise JsurrError(f'{path}: "{both[0]}" is both an input and an output. Pick one.')
    return ProblemFile(_built(str(path), Inputs, named, correlation), outputs)


def _built(place: str, kind: Any, *arguments: Any, **settings: Any) -> Any:
    try:
        return kind(*arguments, **settings)
    except JsurrError as error:
        raise JsurrError(f"{place}: {error}") from None


def _as_table(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise JsurrError(f"{place}: found {value!r}. Write a [section] of key = value lines.")
    return value


def _as_number(value: Any, place: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float):
        raise JsurrError(f"{place}: {value!r} is not a number. Write one with no quotes or unit.")
    return value


def _section(value: Any, place: str, keys: list[str], needed: Collection[str]) -> dict[str, Any]:
    table = _as_table(value, place)
    found = {keys[find_name(key, keys, place, "key")]: each for key, each in table.items()}
    if len(found) < len(table):
        raise JsurrError(f"{place}: a key is given twice, in different letter case. Keep one.")
    if missing := [key for key in needed if key not in found]:
        raise JsurrError(f'{place}: "{missing[0]}" is missing. Give {", ".join(needed)}.')
    return found


def _distribution(value: Any, place: str) -> Distribution:
    lowered = {key.lower(): each for key, each in _as_table(value, place).items()}
    if "distribution" not in lowered:
        raise JsurrError(f'{place}: "distribution" is missing. Add distribution = "normal".')
    word = "".join(filter(str.isalnum, str(lowered["distribution"])))
    kind = [*DISTRIBUTIONS.values()][find_name(word, [*DISTRIBUTIONS], place, "distribution")]
    own = inspect.signature(kind.__init__).parameters
    needed = [name for name, each in own.items() if each.default is each.empty][1:]
    keys = list(dict.fromkeys(["distribution", *needed, "low", "high"]))
    settings = _section(value, place, keys, needed)
    del settings["distribution"]
    numbers = {key: _as_number(each, f"{place}, {key}") for key, each in settings.items()}
    if "low" in own:
        return _built(place, kind, **numbers)
    limits = (numbers.pop("low", -math.inf), numbers.pop("high", math.inf))
    whole = _built(place, kind, **numbers)
    return whole if limits == (-math.inf, math.inf) else _built(place, Truncated, whole, *limits)


def _correlation(value: Any, names: list[str], place: str) -> dict[tuple[str, str], float]:
    def name(given: str) -> str:
        return names[find_name(given, names, place, "input")]

    return {
        (name(first), name(second)): _as_number(number, f"{place}, {first}.{second}")
        for first, others in _as_table(value, place).items()
        for second, number in _as_table(others, f"{place}, {first}").items()
    }


def _outputs(value: Any, place: str) -> dict[str, str]:
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list):
        return dict.fromkeys(map(str, value), "upper")
    tails = {}
    for name, each in _as_table(value, place).items():
        tail = _section(each, f"{place}.{name}", ["tail"], []).get("tail", "upper")
        tails[name] = _TAILS[find_name(str(tail), _TAILS, f"{place}.{name}", "tail")]
    return tails
