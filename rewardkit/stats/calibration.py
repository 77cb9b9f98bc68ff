"""A fitted correction to a signal's value, as `rewardkit calibrate` writes it and a spec loads it."""

from bisect import bisect_right
from itertools import pairwise
from typing import Literal

from pydantic import model_validator

from rewardkit.core.signal import Settings


class Calibration(Settings):
    """Either a threshold or a rising curve. Neither ever reverses the order of two values."""

    version: Literal[1] = 1
    description: str = ""
    threshold: float | None = None
    """A value at or above it becomes 1, and any other 0."""
    points: tuple[tuple[float, float], ...] = ()
    """[value, calibrated value] pairs, joined by straight lines and level beyond the ends."""

    @model_validator(mode="after")
    def _is_one_rising_rule(self) -> "Calibration":
        if (self.threshold is None) == (not self.points):
            raise ValueError("a calibration has either a `threshold` or `points`")
        if any(a[0] >= b[0] or a[1] > b[1] for a, b in pairwise(self.points)):
            raise ValueError("the points must rise from left to right")
        return self

    @property
    def domain(self) -> tuple[float, float]:
        """The lowest and highest value that the rule names."""
        if self.threshold is not None:
            return self.threshold, self.threshold
        return self.points[0][0], self.points[-1][0]

    def __call__(self, value: float) -> float:
        if self.threshold is not None:
            return float(value >= self.threshold)
        after = bisect_right(self.points, value, key=lambda point: point[0])
        if after in (0, len(self.points)):
            return self.points[max(0, after - 1)][1]
        (left, low), (right, high) = self.points[after - 1 : after + 1]
        return min(high, low + (high - low) * (value - left) / (right - left))
