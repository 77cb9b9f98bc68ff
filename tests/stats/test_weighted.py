import random

import pytest
from scipy.stats import ttest_1samp

from rewardkit.stats.intervals import Estimate, mean_interval
from rewardkit.stats.weighted import (
    PERCENT,
    Observation,
    mean_of_shares,
    percent,
    weighted_interval,
    weighted_mean,
)

VALUES = [3.0, -1.0, 4.0, 1.0, 5.0, 9.0]


def test_one_plain_section_is_the_t_interval_and_the_t_test():
    mean, plain = weighted_mean(map(Observation, VALUES)), mean_interval(VALUES)
    assert vars(mean.interval()) == pytest.approx(vars(plain))
    assert mean.p_value() == pytest.approx(ttest_1samp(VALUES, 0).pvalue)


def test_copies_in_a_cluster_add_no_certainty():
    copies = [Observation(value, cluster=str(n)) for n, value in enumerate(VALUES) for _ in range(5)]
    assert vars(weighted_interval(copies)) == pytest.approx(vars(mean_interval(VALUES)))


def test_a_section_with_no_value_leaves_no_mean():
    assert weighted_interval([Observation(1.0, "a"), Observation(None, "b")]) == Estimate(None)


def test_a_perfect_score_is_not_certain():
    found = percent([1] * 20)
    assert (found.value, found.high) == (100, 100) and 80 < found.low < 85


def test_the_interval_covers_a_mean_of_unequal_sections():
    chance, covered = random.Random(0), 0
    for _ in range(600):
        small = [Observation(100.0 * (chance.random() < 0.5), "small", 3) for _ in range(25)]
        large = [Observation(100.0 * (chance.random() < 0.9), "large", 1) for _ in range(200)]
        found = weighted_interval(small + large, PERCENT)
        covered += found.low <= 60 <= found.high
    assert 0.92 < covered / 600 < 0.98


def test_a_summary_of_right_and_wrong_answers_loses_nothing():
    rows = [Observation(100.0 * (n < 7), "a", 2) for n in range(10)]
    rows += [Observation(100.0 * (n < 3), "b", 1) for n in range(30)]
    assert vars(mean_of_shares([(0.7, 10, 2), (0.1, 30, 1)])) == pytest.approx(vars(weighted_mean(rows)))
