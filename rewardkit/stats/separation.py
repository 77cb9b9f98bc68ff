"""How well scores tell a better class from a worse one."""

import math

import numpy as np

from rewardkit.stats.clustered import Array, Share, t_quantile, wilson_share
from rewardkit.stats.intervals import Estimate


def auc_interval(better: Array, worse: Array) -> Share:
    """The chance that a better item outscores a worse one, a tie counting half.

    The interval is Wilson's at the sample size that DeLong's variance implies, so it keeps a
    width when the classes are perfectly apart.
    """
    if min(len(better), len(worse)) < 2:
        return Share(None)
    beats, beaten = _share_below(better, worse), _share_below(worse, better)
    value = float(beats.mean())
    variance = beats.var(ddof=1) / len(better) + beaten.var(ddof=1) / len(worse)
    size = value * (1 - value) / variance if variance > 1e-15 else min(len(better), len(worse))
    return wilson_share(value, min(float(size), len(better) + len(worse)))


def gap_interval(better: Array, worse: Array) -> Estimate:
    """The difference of two independent means, with a t interval at the smaller sample's size."""
    if min(len(better), len(worse)) < 2:
        return Estimate(None)
    gap = float(better.mean() - worse.mean())
    error = math.sqrt(better.var(ddof=1) / len(better) + worse.var(ddof=1) / len(worse))
    margin = t_quantile(min(len(better), len(worse)) - 1) * error
    return Estimate(gap, gap - margin, gap + margin)


def _share_below(values: Array, others: Array) -> Array:
    ordered = np.sort(others)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / (2 * len(others))
