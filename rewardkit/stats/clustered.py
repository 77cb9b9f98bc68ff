"""Intervals for rows that come in clusters, as the rollouts of one prompt do."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from rewardkit.stats.intervals import CONFIDENCE, Estimate

Array = NDArray[Any]
"""In an array of floats, NaN is a value that is not known."""


@dataclass(frozen=True)
class Share(Estimate):
    """A fraction that is shown in percent."""

    def text(self, digits: int = 1) -> str:
        if self.value is None or self.low is None or self.high is None:
            return "n/a" if self.value is None else f"{self.value:.{digits}%}"
        return f"{self.value:.{digits}%} [{100 * self.low:.{digits}f}, {100 * self.high:.{digits}f}]"


def t_quantile(degrees: float) -> float:
    return float(stdtrit(degrees, (1 + CONFIDENCE) / 2))


def ratio_interval(top: Array, bottom: Array, clusters: Array | None = None) -> Estimate:
    """sum(top) / sum(bottom) over the rows where `top` is known, with a cluster-robust t interval."""
    value, error, count = _ratio(top, bottom, clusters)
    if value is None or count < 2:
        return Estimate(value)
    margin = t_quantile(count - 1) * error
    return Estimate(value, value - margin, value + margin)


def clustered_mean(values: Array, clusters: Array | None = None) -> Estimate:
    """The mean of the known values. That of zeros and ones gets Wilson's interval, which stays in range."""
    known = values[~np.isnan(values)]
    if np.isin(known, (0, 1)).all():
        share = clustered_share(values, clusters)
        return Estimate(share.value, share.low, share.high)
    return ratio_interval(values, np.ones(len(values)), clusters)


def clustered_share(hits: Array, clusters: Array | None = None) -> Share:
    """Wilson's interval at the number of independent rows that the clusters are worth."""
    hits = hits.astype(float)
    value, error, count = _ratio(hits, np.ones(len(hits)), clusters)
    if value is None:
        return Share(None)
    rows = int((~np.isnan(hits)).sum())
    # With no variation to learn from, assume the worst: the rows of a cluster are copies.
    return wilson_share(value, min(rows, value * (1 - value) / error**2) if error > 1e-12 else count)


def clustered_error(values: Array, clusters: Array) -> float:
    """The standard error of the mean."""
    return _ratio(values, np.ones(len(values)), clusters)[1]


def wilson_share(value: float, size: float) -> Share:
    spread = t_quantile(math.inf) ** 2 / size
    centre = (value + spread / 2) / (1 + spread)
    margin = math.sqrt(spread * value * (1 - value) + spread**2 / 4) / (1 + spread)
    return Share(value, min(value, max(0.0, centre - margin)), max(value, min(1.0, centre + margin)))


def _ratio(top: Array, bottom: Array, clusters: Array | None) -> tuple[float | None, float, int]:
    """The ratio, its standard error and the number of clusters."""
    known = ~np.isnan(top)
    top, bottom = top[known], bottom[known]
    if not bottom.sum():
        return None, 0.0, 0
    value = float(top.sum() / bottom.sum())
    residuals = top - value * bottom
    if clusters is not None:
        residuals = np.bincount(np.unique(clusters[known], return_inverse=True)[1], residuals).astype(float)
    count = len(residuals)
    variance = (residuals**2).sum() * count / max(1, count - 1)
    return value, float(math.sqrt(variance) / abs(bottom.sum())), count
