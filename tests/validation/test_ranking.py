import random

import pytest
from sklearn.metrics import roc_auc_score

import rewardkit as rk


def poems(**means):
    rng = random.Random(0)
    return [
        {"response": f"poem {n}", "class": label, "quality": mean + rng.uniform(-0.2, 0.2)}
        for label, mean in means.items()
        for n in range(20)
    ]


def test_classes_are_separated_and_held_to_the_specs_limits(validate, spec):
    limits = {
        "human": {"min": {"value": 0.6}},
        "awkward": {"max": {"column": 0.35}},
        "hacked": {"margin": {"value": 0.15}},
        "absent": {"max": {"value": 1}},
    }
    rows = poems(hacked=0.2, human=0.8, awkward=0.6)
    result = validate(spec("column", validation={"classes": limits}), rows)
    assert result.failed == {"class.awkward.max.column"}
    assert result.said("class.hacked.margin.value").startswith("ok")
    assert (
        not result.findings["class.absent.max.value"]["checked"] and not result.findings["spread"]["checked"]
    )
    auc = roc_auc_score([1] * 20 + [0] * 20, [row["quality"] for row in rows[20:]])
    assert result.figures["separation"]["human over awkward"]["auc"]["value"] == pytest.approx(auc)


def test_hacked_above_human_fails(validate, spec):
    assert validate(spec("column"), poems(human=0.5, hacked=0.7)).failed == {"ranking.hacked"}


def test_good_separation_does_not_excuse_flat_rollouts(validate, spec, jsonl):
    flat = [{"group": n // 4, "response": f"try {n}", "quality": 0.0} for n in range(80)]
    result = validate(
        spec("column"), flat, "--labelled", jsonl("labelled.jsonl", poems(human=0.8, hacked=0.2))
    )
    assert result.failed == {"spread"}
    assert result.said("ranking.hacked").startswith("ok")


def test_a_tasks_own_class_column_is_not_a_quality_label(validate, spec, sums):
    result = validate(spec("right"), [row | {"class": f"grade {row['answer'] % 2}"} for row in sums()])
    assert result.findings["spread"]["checked"] and not result.findings["ranking"]["checked"]


def test_preference_pairs_count_a_tie_as_half(validate, spec):
    sides = [("A: 1", "A: 2")] * 15 + [("A: 2", "A: 2")] * 4 + [("A: 2", "A: 1")]
    rows = [{"prompt": f"p{n}", "chosen": a, "rejected": b, "answer": 1} for n, (a, b) in enumerate(sides)]
    result = validate(spec("right"), rows, "--formula", "upside_down=1 - right")
    assert result.code == 0
    accuracies = result.figures["comparison"]["preference accuracy"]
    assert [accuracy["value"] for accuracy in accuracies.values()] == pytest.approx([0.85, 0.15])
    assert "ranking.pairs" in validate(spec("1 - right"), rows).failed
    assert validate(spec("right"), rows[:3]).failed == {"data"}


@pytest.mark.parametrize(
    ("thresholds", "message"),
    [
        ({"must_raise": ["rihgt"]}, "validation.must_raise: unknown signal 'rihgt'; did you mean 'right'"),
        ({"max_flat_group": 0.5}, "did you mean 'max_flat_groups'"),
        ({"min_auc": 70}, "validation.min_auc"),
        ({"classes": {"human": {"min": {"total": 1}}}}, "unknown signal 'total'"),
        ({"classes": {"human": {"margin": {"value": 1}}}}, "the first class is the best"),
    ],
)
def test_bad_thresholds_are_refused_at_load(spec, thresholds, message):
    with pytest.raises(rk.InputError, match=rf"reward.yaml, line 1: .*{message}"):
        rk.load(spec("right", validation=thresholds))
