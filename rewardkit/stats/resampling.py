"""Bootstrap intervals, for statistics that have no handy formula."""

from collections.abc import Callable, Mapping

import numpy as np

from rewardkit.stats.clustered import Array
from rewardkit.stats.intervals import CONFIDENCE, Estimate

_ROWS_IN_ALL, _FEWEST, _MOST = 500_000, 200, 500


def bootstrapped(statistics: Callable[[Array], Mapping[str, float]], clusters: Array) -> dict[str, Estimate]:
    """Percentile intervals of several statistics of the same rows, resampling whole clusters.

    `statistics` gets row numbers, and gives NaN for what is undefined on them.
    """
    rng, rows = np.random.default_rng(0), np.arange(len(clusters))
    names, of_row = np.unique(clusters, return_inverse=True)
    point, draws = statistics(rows), []
    for _ in range(min(_MOST, max(_FEWEST, _ROWS_IN_ALL // len(rows))) if len(names) > 1 else 0):
        times = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))
        draws.append(statistics(np.repeat(rows, times[of_row])))
    return {name: _estimate(value, np.array([draw[name] for draw in draws])) for name, value in point.items()}


def _estimate(value: float, draws: Array) -> Estimate:
    if np.isnan(value):
        return Estimate(None)
    if np.isnan(draws).all():
        return Estimate(value)
    low, high = np.nanquantile(draws, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2])
    return Estimate(value, min(value, float(low)), max(value, float(high)))
