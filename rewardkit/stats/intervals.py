"""Estimates with 95% intervals."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

CONFIDENCE = 0.95


@dataclass(frozen=True)
class Estimate:
    """Each field is None when there is too little data for it: never a stand-in number."""

    value: float | None
    low: float | None = None
    high: float | None = None

    def text(self, digits: int = 1) -> str:
        if self.value is None:
            return "n/a"
        interval = "" if self.low is None else f" [{self.low:.{digits}f}, {self.high:.{digits}f}]"
        return f"{self.value:.{digits}f}{interval}"


def mean_interval(values: Sequence[float], bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    """The mean with Student's t interval, kept within `bounds`. One value leaves the bounds themselves."""
    if not values:
        return Estimate(None)
    mean = math.fsum(values) / len(values)
    if len(values) == 1:
        return Estimate(mean, *bounds) if all(map(math.isfinite, bounds)) else Estimate(mean)
    from scipy.special import stdtrit

    margin = float(stdtrit(len(values) - 1, (1 + CONFIDENCE) / 2)) * standard_error(values)
    return Estimate(mean, min(mean, max(bounds[0], mean - margin)), max(mean, min(bounds[1], mean + margin)))


def standard_error(values: Sequence[float]) -> float:
    mean = math.fsum(values) / len(values)
    squares = math.fsum((value - mean) * (value - mean) for value in values)
    return math.sqrt(squares / (len(values) - 1) / len(values))
