"""What a group-relative optimiser sees: spread, advantages and best-of-n within each group."""

from collections.abc import Hashable, Iterable

import numpy as np
from scipy.special import gammaln

from rewardkit.stats.clustered import Array

_EPSILON = 1e-4  # what TRL adds to a group's standard deviation


def numbered(keys: Iterable[Hashable]) -> Array:
    """Equal keys get equal numbers, from 0, in the order that they first appear."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(key, len(numbers)) for key in keys], dtype=int)


class Groups:
    """Rows sorted into groups. Unknown values are masked, as an unscored rollout is in training."""

    def __init__(self, keys: Array) -> None:
        names, self.of_row = np.unique(keys, return_inverse=True)
        self.count = len(names)

    def sums(self, values: Array) -> Array:
        return np.bincount(self.of_row, np.nan_to_num(values), self.count).astype(float)

    def sizes(self, values: Array) -> Array:
        return np.bincount(self.of_row[~np.isnan(values)], minlength=self.count)

    def means(self, values: Array) -> Array:
        sizes = self.sizes(values)
        return self.sums(values) / np.where(sizes > 0, sizes, np.nan)

    def highest(self, values: Array) -> Array:
        found = np.full(self.count, np.nan)
        np.fmax.at(found, self.of_row, values)
        return found

    def centred(self, values: Array) -> Array:
        deviations: Array = values - self.means(values)[self.of_row]
        # The mean of equal numbers is rounded, and the remainder must not get a sign.
        return np.where(np.abs(deviations) <= 1e-12 * np.abs(values), 0.0, deviations)

    def spreads(self, values: Array) -> Array:
        """Each group's standard deviation; unknown with fewer than two values."""
        sizes = self.sizes(values)
        spreads: Array = np.sqrt(
            self.sums(self.centred(values) ** 2) / np.where(sizes > 1, sizes - 1, np.nan)
        )
        return spreads

    def advantages(self, values: Array) -> Array:
        """GRPO's: the distance from the group's mean, in the group's standard deviations."""
        advantages: Array = self.centred(values) / (self.spreads(values)[self.of_row] + _EPSILON)
        return advantages

    def best_of(self, values: Array, n: int) -> Array:
        """Each row's exact chance to be the best of `n` drawn from its group. Ties share the chance.

        The values must all be known, and every group must have at least `n`.
        """
        ranks = np.unique(values, return_inverse=True)[1]
        keys = self.of_row * len(values) + ranks
        ordered = np.sort(keys)
        start = np.searchsorted(ordered, self.of_row * len(values))
        below, up_to = np.searchsorted(ordered, keys) - start, np.searchsorted(ordered, keys, "right") - start
        size = self.sizes(values)[self.of_row]
        chances: Array = (_all_among(up_to, size, n) - _all_among(below, size, n)) / (up_to - below)
        return chances


def _all_among(some: Array, size: Array, n: int) -> Array:
    """The chance that `n` rows drawn from `size` all come from a given `some` of them."""
    enough = np.maximum(some, n)
    logs = gammaln(enough + 1) - gammaln(enough - n + 1) - gammaln(size + 1) + gammaln(size - n + 1)
    return np.where(some >= n, np.exp(logs), 0.0)
