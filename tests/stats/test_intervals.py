import pytest
from scipy import stats

from rewardkit.stats.intervals import Estimate, mean_interval
from rewardkit.stats.paired import holm, paired_p_value


def test_the_interval_is_students():
    values = [3.0, 9.0, 4.0, 8.0, 5.5]
    estimate = mean_interval(values)
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())


def test_too_little_data_claims_nothing():
    assert mean_interval([]) == Estimate(None)
    assert mean_interval([40.0], (0, 100)) == Estimate(40, 0, 100)
    assert paired_p_value([5.0]) == paired_p_value([0.0, 0.0]) == 1


def test_a_constant_difference_falls_back_on_the_sign_test():
    assert paired_p_value([2.0] * 4) == stats.binomtest(4, 4).pvalue


def test_holm():
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])
