"""Agreement between raters. An undefined statistic is NaN.

scikit-learn has the label statistics too, but checks its input at a cost that a bootstrap cannot bear.
"""

import math

import numpy as np
from scipy.stats import kendalltau, rankdata

from rewardkit.stats.clustered import Array


def label_agreement(truth: Array, given: Array, *, ordered: bool) -> dict[str, float]:
    """Macro figures run over the labels that either side uses. `ordered` adds quadratic-weighted kappa."""
    labels, codes = np.unique(np.concatenate([truth, given]), return_inverse=True)
    size = len(labels)
    table = np.bincount(codes[: len(truth)] * size + codes[len(truth) :], minlength=size**2)
    table = table.reshape(size, size)
    hits, true, said = np.diag(table), table.sum(1), table.sum(0)
    chance = np.outer(true, said) / len(truth)
    found = {
        "macro_precision": float(np.mean(hits / np.maximum(1, said))),
        "macro_recall": float(np.mean(hits / np.maximum(1, true))),
        "macro_f1": float(np.mean(2 * hits / (true + said))),
        "cohen_kappa": _kappa(table, chance, 1 - np.eye(size)),
    }
    if ordered:
        found["weighted_kappa"] = _kappa(table, chance, np.subtract.outer(labels, labels) ** 2)
    return found


def krippendorff_alpha(labels: Array, *, ordered: bool) -> float:
    """For a table of items by raters, with gaps. `ordered` takes the interval metric, else the nominal."""
    labels = labels[(~np.isnan(labels)).sum(1) > 1]
    sizes = (~np.isnan(labels)).sum(1)
    if not len(labels) or np.nanmin(labels) == np.nanmax(labels):
        return math.nan
    # The summed distance between all pairs of labels, within each item and then over all items.
    if ordered:
        within, overall = sizes**2 * np.nanvar(labels, axis=1), sizes.sum() ** 2 * np.nanvar(labels)
    else:
        counts = np.stack([(labels == label).sum(1) for label in np.unique(labels[~np.isnan(labels)])], 1)
        within, overall = sizes**2 - (counts**2).sum(1), sizes.sum() ** 2 - (counts.sum(0) ** 2).sum()
    return float(1 - (sizes.sum() - 1) * (within / (sizes - 1)).sum() / overall)


def correlations(a: Array, b: Array) -> dict[str, float]:
    return {
        "pearson": _pearson(a, b),
        "spearman": _pearson(rankdata(a), rankdata(b)),
        "kendall": float(kendalltau(a, b, method="asymptotic").statistic) if _vary(a, b) else math.nan,
    }


def partial_spearman(a: Array, b: Array, held: Array) -> float:
    """The rank correlation of `a` and `b` beyond what `held` explains of each."""
    a, b, held = rankdata(a), rankdata(b), rankdata(held)
    ab, ah, bh = _pearson(a, b), _pearson(a, held), _pearson(b, held)
    if min(1 - ah**2, 1 - bh**2) < 1e-12:
        return 0.0  # nothing is left to correlate
    return (ab - ah * bh) / math.sqrt((1 - ah**2) * (1 - bh**2))


def majority(labels: Array) -> Array:
    """Each item's commonest label; unknown where two labels tie."""
    values = np.unique(labels[~np.isnan(labels)])
    counts = np.stack([(labels == value).sum(1) for value in values], 1)
    alone = (counts == counts.max(1, keepdims=True)).sum(1) == 1
    return np.where(alone & counts.any(1), values[counts.argmax(1)], np.nan)


def _kappa(table: Array, chance: Array, cost: Array) -> float:
    expected = (chance * cost).sum()
    return float(1 - (table * cost).sum() / expected) if expected else math.nan


def _vary(a: Array, b: Array) -> bool:
    return len(a) > 2 and bool(np.ptp(a) and np.ptp(b))


def _pearson(a: Array, b: Array) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if _vary(a, b) else math.nan
