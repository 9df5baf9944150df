"""Measures in an engineer's words, which say the side that counts as bad."""

from jsurr.risk.measure import Measure
from jsurr.risk.probabilities import FailureProbability, Probability
from jsurr.risk.quadrangles import Mean
from jsurr.risk.tails import AVaR, Quantile


def in_words(measure: Measure, name: str = "the output", unit: str = "") -> str:
    """What ``measure`` says of the output ``name``, to follow "the".

    Examples:
        >>> in_words(FailureProbability(2, tail="lower"), "gap", "mm")
        'chance that gap is below 2 mm'
        >>> in_words(AVaR(0.9), "stress")
        'average of the highest 10% of stress'
    """
    upper = measure.tail == "upper"
    beyond = "above" if upper else "below"
    if isinstance(measure, Probability):
        kind = "chance" if isinstance(measure, FailureProbability) else "buffered chance"
        return f"{kind} that {name} is {beyond} {measure.threshold:.10g} {unit}".rstrip()
    if isinstance(measure, AVaR):
        return f"average of the {'highest' if upper else 'lowest'} {_tail(measure)} of {name}"
    if isinstance(measure, Quantile):
        return f"value that {name} is {beyond} in {_tail(measure)} of cases"
    return f"{'mean' if isinstance(measure, Mean) else measure.label} of {name}"


def as_heading(measure: Measure, name: str = "the output", unit: str = "") -> str:
    """The same to start a line, with the measure's usual name or its side if the words lack it."""
    words = in_words(measure, name, unit)
    if isinstance(measure, AVaR | Quantile):
        words += f" ({type(measure).__name__} {measure.level:.10g})"
    elif not isinstance(measure, Probability):
        words += f" ({'high' if measure.tail == 'upper' else 'low'} is bad)"
    return words[0].upper() + words[1:]


def other_side(tail: str, in_a_project: bool) -> str:
    """Which side counts as bad, and how to choose the other."""
    bad, other = ("High", "low") if tail == "upper" else ("Low", "high")
    if not in_a_project:
        how = f'give the measure tail="{"lower" if tail == "upper" else "upper"}"'
    elif tail == "upper":
        how = "fit with --lower and the output's name (lower= in Python)"
    else:
        how = 'fit without --lower, and without tail = "lower" in a problem file'
    return f"{bad} values count as the bad ones. If {other} ones are, {how}."


def _tail(measure: AVaR | Quantile) -> str:
    return f"{100 * (1 - measure.level):.6g}%"


def as_chance(probability: float) -> str:
    """A percentage, with no more digits than a model of failed runs supports."""
    if probability < 0.001:
        return "under 0.1%"
    return f"{probability:.1%}" if probability < 0.1 else f"{probability:.0%}"
