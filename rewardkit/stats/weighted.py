"""A weighted mean of section means, as most benchmarks' headline figures are, with its uncertainty."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from scipy.special import stdtr

from rewardkit.stats.clustered import t_quantile, wilson_share
from rewardkit.stats.intervals import Estimate
from rewardkit.stats.paired import paired_p_value

Bounds = tuple[float, float]
UNBOUNDED, PERCENT = (-math.inf, math.inf), (0.0, 100.0)
_NO_SPREAD = 1e-12


class Observation(NamedTuple):
    value: float | None
    section: str = ""
    weight: float = 1.0
    """The weight of the whole section, however many observations it has."""
    cluster: str | None = None
    """Observations that share one are not independent."""


@dataclass(frozen=True)
class Mean:
    value: float
    error: float
    """The standard error."""
    units: int
    """How many independent observations or clusters are behind it."""

    def interval(self, bounds: Bounds = UNBOUNDED) -> Estimate:
        """Student's interval. Within finite bounds, Wilson's at the sample size that the error is worth."""
        low, high = bounds
        if not math.isfinite(high - low):
            if self.units < 2:
                return Estimate(self.value)
            margin = t_quantile(self.units - 1) * self.error
            return Estimate(self.value, max(low, self.value - margin), min(high, self.value + margin))
        if self.units < 2:
            return Estimate(self.value, low, high)
        share, error = min(1.0, max(0.0, (self.value - low) / (high - low))), self.error / (high - low)
        # A perfect score has no spread, and is still not certain.
        size = share * (1 - share) / error**2 if error > _NO_SPREAD and 0 < share < 1 else self.units
        found = wilson_share(share, size * (t_quantile(math.inf) / t_quantile(self.units - 1)) ** 2)
        assert found.low is not None and found.high is not None
        ends = low + found.low * (high - low), low + found.high * (high - low)
        return Estimate(self.value, min(self.value, ends[0]), max(self.value, ends[1]))

    def p_value(self) -> float:
        """Two-sided, against a mean of 0. On differences, this is the paired t test."""
        if self.error < _NO_SPREAD or self.units < 2:
            return paired_p_value([self.value] * self.units)
        return float(2 * stdtr(self.units - 1, -abs(self.value) / self.error))


def weighted_mean(observations: Iterable[Observation]) -> Mean | None:
    """None if any section has no known value: a mean of the others would be another metric."""
    weights: dict[str, float] = {}
    sections: dict[str, list[tuple[float, object]]] = defaultdict(list)
    for position, seen in enumerate(observations):
        weights[seen.section] = seen.weight
        if seen.value is not None:
            sections[seen.section].append((seen.value, position if seen.cluster is None else seen.cluster))
    if not sections or len(sections) < len(weights):
        return None
    total = math.fsum(weights.values())
    means = {name: math.fsum(value for value, _ in rows) / len(rows) for name, rows in sections.items()}
    mean = math.fsum(weights[name] * means[name] for name in sections) / total
    residuals: dict[object, float] = defaultdict(float)
    for name, rows in sections.items():
        units = len({unit for _, unit in rows})
        # One unit shows no spread around its own mean, so it is measured from the overall one.
        centre, correction = (means[name], math.sqrt(units / (units - 1))) if units > 1 else (mean, 1.0)
        for value, unit in rows:
            residuals[unit] += weights[name] / total * (value - centre) / len(rows) * correction
    return Mean(mean, math.hypot(*residuals.values()), len(residuals))


def weighted_interval(observations: Iterable[Observation], bounds: Bounds = UNBOUNDED) -> Estimate:
    mean = weighted_mean(observations)
    return mean.interval(bounds) if mean else Estimate(None)


def percent(shares: Iterable[float]) -> Estimate:
    """The mean of independent values from 0 to 1, in percent."""
    return weighted_interval((Observation(100 * share) for share in shares), PERCENT)


def mean_of_shares(sections: Sequence[tuple[float, int, float]]) -> Mean:
    """In percent, from each section's mean, size and weight. The error is the most that such means allow."""
    total = math.fsum(weight for _, _, weight in sections)
    variance = math.fsum(w * w * max(0.0, p * (1 - p)) / max(1, n - 1) for p, n, w in sections)
    mean = math.fsum(w * p for p, _, w in sections)
    return Mean(100 * mean / total, 100 * math.sqrt(variance) / total, sum(n for _, n, _ in sections))
