"""The values that an output can take at all, and its scale, as a problem file states them."""

import dataclasses
import math

from jsurr.errors import JsurrError

SCALES = ["linear", "log"]
NOT_LIMITS = (
    '"minimum" and "maximum" state the values that the output can take at all. "at_least" and '
    '"at_most" are kept for the limits of a specification, which a run may break.'
)


@dataclasses.dataclass(frozen=True)
class OutputRange:
    """None where nothing is stated, and the runs decide."""

    minimum: float | None = None
    maximum: float | None = None
    scale: str | None = None

    def __post_init__(self) -> None:
        low, high = self.ends
        if not low < high:
            least = (
                "0, as the scale is log" if self.is_log and low == 0 else f"the minimum, {low:g}"
            )
            raise JsurrError(f"the maximum, {high:g}, must be above {least}. Correct one of them.")

    @property
    def is_log(self) -> bool:
        return self.scale == "log"

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the largest value, which are infinite if there is none."""
        low = -math.inf if self.minimum is None else float(self.minimum)
        high = math.inf if self.maximum is None else float(self.maximum)
        return max(low, 0.0) if self.is_log else low, high

    @property
    def words(self) -> list[str]:
        """What is stated, in the file's own words."""
        ends = {"minimum": self.minimum, "maximum": self.maximum}
        stated = [f"{key} {value:g}" for key, value in ends.items() if value is not None]
        return stated + ([f"{self.scale} scale"] if self.scale else [])
