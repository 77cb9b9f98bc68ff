import json
import pickle
import random

import pytest

import rewardkit as rk
from rewardkit.stats import resampling
from rewardkit.validation.calibration import labels, sheets, study, verdicts


@pytest.fixture(autouse=True)
def _few_resamples(monkeypatch):
    monkeypatch.setattr(resampling, "_MOST", 25)


@pytest.fixture
def calibrate(cli, jsonl):
    def run(rows, *flags):
        ran = cli("calibrate", jsonl("labels.jsonl", rows), "--json", *flags)
        assert ran.code in (0, 3), ran.err
        (judge,) = ran.json["judges"].values()
        return judge | {"code": ran.code, "said": {f["check"]: f for f in judge["findings"]}}

    return run


def figure(judge, name):
    return judge["figures"]["agreement"][name]["with_consensus"]["value"]


def figure_of_test(judge, name):
    return judge["figures"]["test"][name]["estimate"]["value"]


def test_pandalms_figures_are_reproduced(cli, shared):
    folder = shared / "judging" / "pandalm"
    files = [
        x
        for name in ("gpt-3.5-turbo", "pandalm-7b")
        for x in ("--recorded", folder / f"{name}-testset-v1.json.gz")
    ]
    found = cli("calibrate", folder / "testset-v1.json", *files, "--unreadable", "tie", "--json").json
    names = ("accuracy", "macro_precision", "macro_recall", "macro_f1")
    assert {k: [round(100 * figure(j, n), 2) for n in names] for k, j in found["judges"].items()} == {
        "gpt_result": [71.07, 58.79, 57.36, 57.55],
        "pandalm_result": [66.77, 57.38, 57.50, 57.43],
    }
    pairs = found["people"]["figures"]["people"].values()
    assert [round(pair["cohen_kappa"]["value"], 4) for pair in pairs] == [0.8520, 0.8789, 0.8617]


@pytest.mark.parametrize(
    ("name", "suffix", "advantages", "spearmans"),
    [
        ("mtbench", "", [0.7189, 0.7645, 0.7728, 0.6872, 0.7355, 0.6832], None),
        (
            "summeval",
            ".gz",
            [0.4612, 0.4420, 0.4757, 0.5811, 0.5446, 0.6230],
            [0.5936, 0.5254, 0.6183, 0.3693, 0.5268, 0.0897],
        ),
    ],
)
def test_the_alternative_annotator_figures_are_reproduced(
    cli, shared, monkeypatch, name, suffix, advantages, spearmans
):
    monkeypatch.setattr(resampling, "_MOST", 2)
    people, judges = (
        shared / "judging/human-ratings" / name / f"{who}_annotations.json{suffix}"
        for who in ("human", "llm")
    )
    found = cli("calibrate", people, "--recorded", judges, "--json").json["judges"].values()
    assert [round(figure_of_test(judge, "advantage_probability"), 4) for judge in found] == advantages
    assert {figure_of_test(judge, "winning_rate") for judge in found} == {0}
    assert not spearmans or [round(figure(judge, "spearman"), 4) for judge in found] == spearmans


def ratings(count=120):
    rng = random.Random(0)
    return [
        {"id": f"i{n}", "truth": (truth := rng.randint(1, 5)), "response": "word " * rng.randint(1, 50)}
        | {f"annotator{k}": min(5, max(1, round(truth + rng.gauss(0, 0.7)))) for k in (1, 2, 3)}
        for n in range(count)
    ]


def test_a_good_judge_can_replace_people_and_a_wordy_one_is_exposed(calibrate):
    good = calibrate([row | {"judge": row["truth"]} for row in ratings()])
    assert figure_of_test(good, "winning_rate") == 1
    assert {finding["severity"] for finding in good["findings"]} == {"ok"}
    wordy = calibrate([row | {"judge": 1 + len(row["response"]) // 60} for row in ratings()])
    assert {wordy["said"][check]["severity"] for check in ("length_bias", "alt_test", "agreement")} == {
        "warn"
    }


def test_a_failure_is_unscored_and_never_a_label(calibrate):
    rows = [{"human": n % 5 + 1, "judge": n % 5 + 1} for n in range(60)]
    for row, failure in zip(rows, [None, "garbage", -1, 85], strict=False):
        row["judge"] = failure
    judge = calibrate(rows)
    assert (judge["code"], judge["unscored"], figure(judge, "accuracy")) == (3, 4, 1)
    assert figure(calibrate(rows, "--unreadable", "5"), "accuracy") == 56 / 60


def test_a_row_for_each_label_reads_as_a_column_for_each_person(calibrate, jsonl):
    wide = ratings(40)
    long = [{"id": r["id"], "annotator": k, "label": r[f"annotator{k}"]} for r in wide for k in (1, 2, 3)]
    recorded = (
        "--recorded",
        jsonl("judge.jsonl", [{"id": r["id"], "value": r["truth"]} for r in wide[::-1]]),
    )
    assert (
        calibrate(long, *recorded)["figures"]["agreement"]
        == calibrate(wide, *recorded)["figures"]["agreement"]
    )


def test_fitted_rules_load_in_a_spec(calibrate, spec, tmp_path, drawn):
    rng = random.Random(0)
    rows = [
        {"response": "x", "quality": (q := rng.random()), "human": "yes" if q > 0.8 else "no"}
        for _ in range(200)
    ]
    judge = calibrate(rows, "--reward", spec("column"))
    assert figure(judge, "auc") == 1 and figure(judge, "accuracy") > 0.98
    assert "data:image/svg" in (tmp_path / "runs/calibrate/report.html").read_text()
    for file in judge["files"].values():
        reward = pickle.loads(pickle.dumps(rk.load(spec("2 * column", calibration=file))))
        low, high = reward.score([{"response": "x", "quality": q} for q in (0.7, 0.9)])
        assert (low.value, high.value, high.parts) == (0, 2, {"column": 1, "column.raw": 0.9})
    assert len(judge["files"]) == 2
    assert not calibrate(rows, "--reward", spec("column", calibration=file))["files"]


def test_a_rule_is_not_marked_on_the_items_it_was_fitted_to(jsonl):
    rng = random.Random(1)
    rows = [{"human": rng.random() < 0.5, "judge": rng.random()} for _ in range(40)]
    people = labels.read_people(sheets.read_sheet(jsonl("noise.jsonl", rows)), (), None)
    (judged,) = study.study(people, verdicts.recorded(people, [people.sheet], (), None), 0.2).judges
    on_its_own_items = sum(judged.rules["threshold"](row["judge"]) == row["human"] for row in rows) / 40
    assert judged.section.figures[0].rows["accuracy"]["with_consensus"].value < on_its_own_items


@pytest.mark.parametrize(
    ("rule", "message"),
    [
        ({"points": [[1, 0], [5, 1]]}, "fitted on another scale"),
        ({"points": [[0, 1], [1, 0]]}, "must rise"),
        ({"version": 2, "threshold": 0.5}, "version"),
        ({}, "either a `threshold` or `points`"),
        ("absent.json", "no such file"),
    ],
)
def test_a_bad_calibration_is_refused(rule, message):
    with pytest.raises(rk.InputError, match=message):
        rk.load({"type": "rating", "calibration": {"rating": rule}})


def pairs():
    return [
        {
            "prompt": f"p{n}",
            "response_a": a,
            "response_b": b,
            "human": "A" if a == "A: 1" else "B",
            "answer": 1,
        }
        for n, (a, b) in enumerate([("A: 1", "A: 22"), ("A: 22", "A: 1")] * 10)
    ]


def test_a_judge_that_favours_the_first_position_is_exposed(calibrate, server):
    server.answer = lambda call: json.dumps({"reason": "first", "winner": "A"})
    judge = calibrate(pairs(), "--reward", "pairwise", "--judge", "openai:j", "--base-url", server.url)
    assert figure_of_test(judge, "position_bias") == 0.5
    assert figure_of_test(judge, "verdicts_that_change_with_order") == 1
    assert judge["said"]["position_bias"]["severity"] == "warn"


def test_recorded_verdicts_show_position_and_length_bias(calibrate):
    assert figure_of_test(calibrate([row | {"judge": "A"} for row in pairs()]), "position_bias") == 0.5
    rng, rows = random.Random(0), []
    for n in range(600):  # people prefer the longer in four pairs of five
        a, b, longer, shorter = ("long", "s", "A", "B") if n % 2 else ("s", "long", "B", "A")
        human, other = (longer, shorter) if n % 5 else (shorter, longer)
        noisy = human if rng.random() < 0.7 else other
        rows.append({"response_a": a, "response_b": b, "human": human, "wordy": longer, "noisy": noisy})
    assert figure_of_test(calibrate(rows, "--verdict", "wordy"), "length_bias") == 0.5
    assert calibrate(rows, "--verdict", "noisy")["said"]["length_bias"]["severity"] == "ok"


def test_a_pointwise_reward_judges_pairs(calibrate, spec):
    assert figure(calibrate(pairs(), "--reward", spec("right")), "accuracy") == 1


def test_a_live_rating_is_compared_on_its_own_scale(calibrate, server):
    server.answer = lambda call: json.dumps(
        {"reason": "", "score": max(1, int(call.fenced("response")[0]) - 1)}
    )
    rows = [{"prompt": f"p{n}", "response": str(n % 5 + 1), "human": n % 5 + 1} for n in range(40)]
    judge = calibrate(rows, "--reward", "rating", "--judge", "openai:j", "--base-url", server.url)
    assert figure(judge, "accuracy") == 0.2
    assert rk.load({"type": "rating", "calibration": judge["files"]["mapping"]}).name


def test_categories_and_too_little_data(calibrate):
    rows = [{"human": label, "judge": "Spam"} for label in ["spam", "ham", "scam", "spam"] * 5]
    assert figure(calibrate(rows), "accuracy") == 0.5
    few = calibrate(rows[:4])
    assert not few["figures"] and "too little data" in few["said"]["agreement"]["message"]


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ([{"who": 1, "judge": 1}], [], "name people's columns with --human; the columns are: who, judge"),
        ([{"human": 1}], [], "no judge's verdicts"),
        (
            [{"human": 3, "judge": 1}] * 9 + [{"human": "4/5"}],
            [],
            "line 10: column 'human': '4/5' is not a rating",
        ),
        ([{"id": 1, "human": 3}, {"id": "Total", "human": 3}], [], "line 2: 'total' looks like a summary"),
        ([{"id": 1, "human": 1}] * 2, [], "line 2: the id '1' is already in"),
        ([{"human": 0, "response1": "a", "response2": "b"}], [], "could name either response"),
        ([{"id": 1, "human": 1}], ["--recorded", "judge.jsonl"], "give both an `id`"),
        ([{"human": 1}] * 2, ["--recorded", "judge.jsonl"], "give both an `id`"),
        ([{"human": "A", "judge": "B"}], ["--unreadable", "x"], "not a pairwise label"),
    ],
)
def test_bad_input_is_named(cli, jsonl, rows, flags, message):
    jsonl("judge.jsonl", [{"value": 1}])
    ran = cli("calibrate", jsonl("labels.jsonl", rows), *flags)
    assert ran.code == 2 and message in ran.err
