import numpy as np
import pytest
from scipy.special import expit

from rewardkit.stats.length_control import LengthModel


def verbose_model(seed):
    """As good as its baseline, but longer, before a judge who likes length."""
    dice = np.random.default_rng(seed)
    differences, difficulty = dice.normal(-300, 400, 400), dice.normal(0, 1, 400)
    chances = expit(-2 * np.tanh(differences / differences.std(ddof=1)) + difficulty)
    return LengthModel.of(dice.random(400) < chances, differences, difficulty)


def test_length_is_taken_out_and_the_error_is_the_real_spread():
    models = [verbose_model(seed) for seed in range(150)]
    found = [model.win_rate(model.fit()) for model in models]
    assert np.mean([model.wins.mean() for model in models]) > 0.65
    assert np.mean([mean.value for mean in found]) == pytest.approx(50, abs=1)
    assert np.mean([mean.error for mean in found]) == pytest.approx(
        np.std([m.value for m in found]), rel=0.15
    )


def test_equal_lengths_leave_the_plain_win_rate():
    model = LengthModel.of([1, 0, 1, 1] * 5, [0] * 20, [0] * 20)
    assert model.win_rate(model.fit()).value == pytest.approx(75, abs=1e-3)
