import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from rewardkit.stats.agreement import correlations, krippendorff_alpha, label_agreement, majority
from rewardkit.stats.resampling import bootstrapped
from rewardkit.stats.separation import auc_interval

_ = np.nan
# The worked example of Krippendorff's "Computing Krippendorff's Alpha-Reliability".
CODERS = [
    [1, 2, 3, 3, 2, 1, 4, 1, 2, _, _, _],
    [1, 2, 3, 3, 2, 2, 4, 1, 2, 5, _, 3],
    [_, 3, 3, 3, 2, 3, 4, 2, 2, 5, 1, _],
    [1, 2, 3, 3, 2, 4, 4, 1, 2, 5, 1, _],
]


@pytest.mark.parametrize(("ordered", "alpha"), [(False, 0.743), (True, 0.849)])
def test_alpha_matches_the_worked_example(ordered, alpha):
    assert krippendorff_alpha(np.array(CODERS).T, ordered=ordered) == pytest.approx(alpha, abs=5e-4)


def test_label_figures_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.integers(1, 5, 200)
    given = truth + rng.integers(0, 2, 200)
    macro = metrics.precision_recall_fscore_support(truth, given, average="macro", zero_division=0)[:3]
    kappas = [metrics.cohen_kappa_score(truth, given, weights=weights) for weights in (None, "quadratic")]
    assert list(label_agreement(truth, given, ordered=True).values()) == pytest.approx([*macro, *kappas])
    assert correlations(truth, given)["spearman"] == pytest.approx(spearmanr(truth, given).statistic)


def test_a_split_vote_has_no_majority():
    assert majority(np.array([[1, 1, 2], [1, 2, _], [_, _, 2]])) == pytest.approx([1, _, 2], nan_ok=True)


def test_the_bootstrap_finds_the_usual_interval_of_a_mean():
    values = np.random.default_rng(0).normal(size=400)
    found = bootstrapped(lambda rows: {"mean": values[rows].mean(), "none": _}, np.arange(400))
    assert found["mean"].high - found["mean"].low == pytest.approx(2 * 1.96 / 20, rel=0.15)
    assert found["none"].value is None


def test_a_perfect_auc_on_few_items_is_unsure():
    found = auc_interval(np.arange(5, 10), np.arange(5))
    assert found.value == 1 and found.low < 0.6
