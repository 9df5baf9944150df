"""``problem.toml``: the inputs' distributions, the outputs' bad tails and ranges, and units."""

import dataclasses
import inspect
import math
import re
import sys
import tomllib
from collections.abc import Collection
from pathlib import Path
from typing import Any

from jsurr.checks.spelling import find_name
from jsurr.errors import JsurrError
from jsurr.inputs.bounded import LogUniform, Triangular, Truncated
from jsurr.inputs.discrete import Integer
from jsurr.inputs.distributions import Distribution, Gumbel, LogNormal, Normal, Uniform, Weibull
from jsurr.inputs.joint import Inputs
from jsurr.inputs.pearson import Beta, Gamma
from jsurr.inputs.variations import Categorical, Design
from jsurr.io.output_range import NOT_LIMITS, SCALES, OutputRange
from jsurr.io.reading import read_text
from jsurr.io.tables.cells import as_cell, is_level, level_key
from jsurr.io.tables.roles import MAX_LEVELS

_FAMILIES = (Normal, LogNormal, Uniform, Gumbel, Weibull, Gamma, Beta, Triangular, LogUniform)
DISTRIBUTIONS: dict[str, type] = {
    kind.__name__.lower(): kind for kind in (*_FAMILIES, Integer, Design)
}
DISTRIBUTIONS["category"] = Categorical
_TAILS = ["upper", "lower"]
_INPUT_KEYS = [
    "distribution",
    "unit",
    "mean",
    "std",
    "low",
    "high",
    "mode",
    "levels",
    "probabilities",
]
_OUTPUT_KEYS = ["tail", "unit", "minimum", "maximum", "scale"]
_SYNONYMS = {"units": "unit"}


@dataclasses.dataclass(frozen=True)
class ProblemFile:
    inputs: Inputs
    outputs: dict[str, str]  # each name, with its bad tail; empty if the file names none
    units: dict[str, str]  # of those inputs and outputs that have one
    levels: tuple[tuple[str, ...], ...]  # for each input; empty unless it is a category
    ranges: dict[str, OutputRange]  # of the outputs that have a section


def read_problem(path: str | Path) -> ProblemFile:
    """Keys match in any letter case. A key that is not known is an error."""
    text = read_text(Path(path)).replace("\N{NO-BREAK SPACE}", " ")
    try:
        tree = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        lines = [text.split("\n")[int(n) - 1] for n in re.findall(r"at line (\d+),", str(error))]
        raise JsurrError(
            f"{path}: not valid TOML: {error}{''.join(f', in {line[:60]!r}' for line in lines)}. "
            "Keep only [sections] and key = value lines, with text in quotes and numbers like 0.5."
        ) from None
    tree = _section(tree, str(path), ["inputs", "outputs", "correlation"], ["inputs"])
    entries = _as_table(tree["inputs"], f"{path}, inputs")
    if not entries:
        raise JsurrError(f"{path}: no input is listed. Add a section such as [inputs.load].")
    named, levels, units = {}, [], {}
    for name, value in entries.items():
        place = f"{path}, [inputs.{name}]"
        settings = _section(value, place, _INPUT_KEYS, ["distribution"])
        units[name] = str(settings.pop("unit", ""))
        named[name] = _distribution(settings, place)
        levels.append(_levels(settings, place))
    correlation = _correlation(tree.get("correlation", {}), list(named), f"{path}, [correlation]")
    outputs, output_units, ranges = _outputs(tree.get("outputs", []), f"{path}, outputs")
    if both := [name for name in outputs if name in named]:
        raise JsurrError(f'{path}: "{both[0]}" is both an input and an output. Pick one.')
    inputs = _built(str(path), Inputs, named, correlation)
    units = {name: unit for name, unit in (units | output_units).items() if unit}
    return ProblemFile(inputs, outputs, units, tuple(levels), ranges)


def describe_distribution(distribution: Any) -> str:
    """In the file's own words."""
    if isinstance(distribution, Truncated):
        limits = f"from {distribution.low:g} to {distribution.high:g}"
        return f"{describe_distribution(distribution.parent)}, cut to run {limits}"
    if isinstance(distribution, Categorical):
        return f"category ({', '.join(f'{p:.3g}' for p in distribution.probabilities)})"
    if isinstance(distribution, Integer):
        return f"integer (low {distribution.low:.0f}, high {distribution.high:.0f})"
    settings = ", ".join(f"{key} {value:.6g}" for key, value in vars(distribution).items())
    return f"{type(distribution).__name__.lower()} ({settings})"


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
    if isinstance(value, int) and abs(value) > sys.float_info.max:
        raise JsurrError(f"{place}: the number is too large. Use a larger unit.")
    return value


def _section(value: Any, place: str, keys: list[str], needed: Collection[str]) -> dict[str, Any]:
    table = _as_table(value, place)
    spelt = (_SYNONYMS.get(key.lower(), key) for key in table)
    found = {
        keys[find_name(key, keys, place, "key")]: each
        for key, each in zip(spelt, table.values(), strict=True)
    }
    if len(found) < len(table):
        raise JsurrError(f"{place}: a key is given twice, in different letter case. Keep one.")
    if missing := [key for key in needed if key not in found]:
        raise JsurrError(f'{place}: "{missing[0]}" is missing. Give {", ".join(needed)}.')
    return found


def _levels(settings: dict[str, Any], place: str) -> tuple[str, ...]:
    if "levels" not in settings:
        return ()
    given = settings["levels"]
    levels = tuple(map(as_cell, given)) if isinstance(given, list) else ()
    distinct = {level_key(level) for level in levels if is_level(level)}
    if not 0 < len(distinct) == len(levels) <= MAX_LEVELS:
        raise JsurrError(
            f'{place}, levels: list 1 to {MAX_LEVELS} different names, such as ["steel", "oak"].'
        )
    return levels


def _category(value: dict[str, Any], place: str) -> Distribution:
    settings = _section(value, place, ["distribution", "levels", "probabilities"], ["levels"])
    count = len(_levels(settings, place))
    given = settings.get("probabilities", [1 / count] * count)
    if not isinstance(given, list) or len(given) != count:
        raise JsurrError(f"{place}, probabilities: give one for each of the {count} levels.")
    return _built(place, Categorical, [_as_number(p, f"{place}, probabilities") for p in given])


def _distribution(value: dict[str, Any], place: str) -> Distribution:
    word = "".join(filter(str.isalnum, str(value["distribution"])))
    kind = [*DISTRIBUTIONS.values()][find_name(word, [*DISTRIBUTIONS], place, "distribution")]
    if kind is Categorical:
        return _category(value, place)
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


def _outputs(
    value: Any, place: str
) -> tuple[dict[str, str], dict[str, str], dict[str, OutputRange]]:
    """Their tails, units and ranges."""
    value = [value] if isinstance(value, str) else value
    if isinstance(value, list):
        return dict.fromkeys(map(str, value), "upper"), {}, {}
    tails, units, ranges = {}, {}, {}
    for name, each in _as_table(value, place).items():
        for key in _as_table(each, f"{place}.{name}"):
            if key.lower() in ("at_least", "at_most"):
                raise JsurrError(
                    f'{place}.{name}: "{key}" cannot be used yet. {NOT_LIMITS} For the chance of '
                    "passing a limit, use --measure pof:LIMIT."
                )
        settings = _section(each, f"{place}.{name}", _OUTPUT_KEYS, [])
        ranges[name] = _range(settings, f"{place}.{name}")
        tail = str(settings.get("tail", "upper"))
        tails[name] = _TAILS[find_name(tail, _TAILS, f"{place}.{name}", "tail")]
        units[name] = str(settings.get("unit", ""))
    return tails, units, ranges


def _range(settings: dict[str, Any], place: str) -> OutputRange:
    def end(key: str, no_end: float) -> float | None:
        value = _as_number(settings.get(key, no_end), f"{place}, {key}")
        return None if value == no_end else float(value)

    scale = settings.get("scale")
    scale = None if scale is None else SCALES[find_name(str(scale), SCALES, place, "scale")]
    return _built(place, OutputRange, end("minimum", -math.inf), end("maximum", math.inf), scale)
