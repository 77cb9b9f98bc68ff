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


@dataclass(frozen=True)
class Moments:
    """All that a mean's interval needs to know of the values. Those of two groups add up."""

    count: int = 0
    mean: float = 0.0
    squares: float = 0.0

    @classmethod
    def of(cls, values: Sequence[float]) -> "Moments":
        mean = math.fsum(values) / max(1, len(values))
        return cls(len(values), mean, math.fsum((value - mean) * (value - mean) for value in values))

    def __add__(self, other: "Moments") -> "Moments":
        count, gap = self.count + other.count, other.mean - self.mean
        share = other.count / max(1, count)
        return Moments(
            count, self.mean + gap * share, self.squares + other.squares + gap * gap * self.count * share
        )

    @property
    def standard_error(self) -> float:
        return math.sqrt(self.squares / (self.count - 1) / self.count)

    def interval(self, bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
        mean, (lowest, highest) = self.mean, bounds
        if not self.count:
            return Estimate(None)
        if self.count == 1:
            return Estimate(mean, *bounds) if all(map(math.isfinite, bounds)) else Estimate(mean)
        from scipy.special import stdtrit

        margin = float(stdtrit(self.count - 1, (1 + CONFIDENCE) / 2)) * self.standard_error
        return Estimate(mean, min(mean, max(lowest, mean - margin)), max(mean, min(highest, mean + margin)))


def mean_interval(values: Sequence[float], bounds: tuple[float, float] = (-math.inf, math.inf)) -> Estimate:
    """The mean with Student's t interval, kept within `bounds`. One value leaves the bounds themselves."""
    return Moments.of(values).interval(bounds)


def standard_error(values: Sequence[float]) -> float:
    return Moments.of(values).standard_error
