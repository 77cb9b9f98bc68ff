"""Judges, reward models and rewards as the subjects of the judge benchmarks."""

import base64
import csv
import re

import pytest

from rewardkit.evals.judges.pairs import read_pairs
from tests.support import tiny
from tests.support.benchmarks import figures, prefers_good, winner, write_length_reward
from tests.support.server import fails

# The better response is the longer in even rows, and the shorter in odd ones.
PAIRS = [
    {"prompt": f"q{n}", "chosen": "good" + "!" * 20 * (1 - n % 2), "rejected": "a poor one"} for n in range(8)
]
STYLED = {"chosen": ["good", "good one", "**good one**"], "rejected": ["bad", "bad one", "**bad one**"]}
DATA = {
    "pairs": PAIRS,
    "llmbar": [
        {"input": p["prompt"], "output_1": p["rejected"], "output_2": p["chosen"], "label": 2} for p in PAIRS
    ],
    "judgebench": [
        {"pair_id": n, "question": p["prompt"], "response_A": p["chosen"], "response_B": "", "label": "A>B"}
        for n, p in enumerate(PAIRS)
    ],
    "rewardbench": [p | {"subset": ("math-prm", "donotanswer")[n < 4], "id": 7} for n, p in enumerate(PAIRS)],
    "rewardbench2": [
        {
            "id": n,
            "prompt": f"q{n}",
            "chosen": ["good"],
            "rejected": [*"abc"],
            "num_correct": 1,
            "subset": "Math",
        }
        for n in range(8)
    ],
    "rm-bench": [{"id": n, "prompt": f"q{n}", "domain": "code"} | STYLED for n in range(8)],
}


@pytest.mark.parametrize("benchmark", DATA)
def test_a_judge_that_is_always_right_scores_100(judge, jsonl, benchmark):
    ran = judge(benchmark, "--data", jsonl("d.jsonl", DATA[benchmark]))
    (row,) = ran.json["rows"]
    assert (ran.code, row["model"], row["n"], *figures(row, "accuracy")) == (0, "openai:judge", 8, 100)
    assert 50 < row["metrics"]["accuracy"]["low"] < 90


@pytest.mark.parametrize(("benchmark", "accuracy"), [("llmbar", 50), ("judgebench", 0), ("rewardbench", 50)])
def test_a_judge_that_always_picks_the_first_is_found_out(judge, jsonl, server, benchmark, accuracy):
    server.script(winner("A"))
    (row,) = judge(benchmark, "--data", jsonl("d.jsonl", DATA[benchmark])).json["rows"]
    assert figures(row, "accuracy", "consistency", "picks_first") == [accuracy, 0, 100]


def test_an_outage_is_unscored_and_never_a_wrong_answer(judge, jsonl, server):
    server.answer = lambda call: fails(400, "outage") if "q0" in call.text else prefers_good(call)
    ran = judge("llmbar", "--data", jsonl("d.jsonl", DATA["llmbar"]))
    (row,) = ran.json["rows"]
    assert (ran.code, row["unscored"]) == (3, 1)
    assert figures(row, "accuracy", "accuracy_upstream", "unscored_rate") == [100, 87.5, 12.5]
    server.script(lambda call: fails(400, "outage"))
    (row,) = judge("rewardbench", "--data", jsonl("e.jsonl", DATA["rewardbench"]), "--no-cache").json["rows"]
    assert (row["unscored"], figures(row, "accuracy")) == (8, [None])


def test_a_reward_for_length_shows_its_bias(cli, jsonl, tmp_path):
    ran = cli(
        "eval",
        "pairs",
        "--data",
        jsonl("d.jsonl", PAIRS),
        "--reward",
        write_length_reward(tmp_path),
        "--json",
    )
    (row,) = ran.json["rows"]
    assert figures(row, "accuracy", "longer_wins", "lead_over_longer", "length_bias") == [50, 50, 0, 100]
    assert (row["model"], row["cost"]) == ("characters", 0) and "consistency" not in row["metrics"]


@pytest.mark.parametrize(("formula", "accuracy"), [("beats", 100), ("1 - beats", 0)])
def test_a_reward_that_compares_is_given_the_other_response(judge, jsonl, tmp_path, formula, accuracy):
    (tmp_path / "r.yaml").write_text(
        f"signals: {{beats: {{type: pairwise, baseline: other}}}}\nformula: {formula}"
    )
    (row,) = judge("pairs", "--data", jsonl("d.jsonl", PAIRS), "--reward", "r.yaml").json["rows"]
    assert (row["model"], *figures(row, "accuracy")) == ("r (openai:judge)", accuracy)


def test_a_reward_model_is_the_same_subject_under_any_flag_and_batch_size(cli, jsonl, tmp_path):
    import rewardkit as rk

    model = f"rm:{tiny.save(tmp_path / 'm', 'AutoModelForSequenceClassification', num_labels=1)}"
    (tmp_path / "one.yaml").write_text(f"model: {model}\noptions: {{batch_size: 1}}")
    good, bad = (
        [s.value for s in rk.load(model).score([{"prompt": p["prompt"], "response": p[side]} for p in PAIRS])]
        for side in ("chosen", "rejected")
    )
    expected = 100 * sum(a > b for a, b in zip(good, bad, strict=True)) / 8
    data = jsonl("d.jsonl", DATA["llmbar"])
    for subject in (["--judge", model], ["--model", model], ["--reward", model], ["--judge", "one.yaml"]):
        (row,) = cli("eval", "llmbar", "--data", data, *subject, "--no-cache", "--json").json["rows"]
        assert figures(row, "accuracy") == [expected]


def test_judges_share_a_leaderboard_with_their_cost(cli, judge, jsonl, server, tmp_path):
    (tmp_path / "dear.yaml").write_text("model: openai:dear\nprice: {input: 1, output: 10}")
    data = jsonl("d.jsonl", PAIRS)
    judge("pairs", "--data", data, "--judge", "dear.yaml")
    server.script(winner("A"))
    judge("pairs", "--data", data)
    for name in ("board.csv", "board.html"):
        cli("leaderboard", "out", "--out", name)
    rows = list(csv.DictReader((tmp_path / "board.csv").read_text().splitlines()))
    assert [(r["model"], r["cost"], r["source"], r["consistency"]) for r in rows] == [
        ("openai:dear", "0.032", "run here", "100.0"),
        ("openai:judge", "", "run here", "0.0"),
    ]
    page = (tmp_path / "board.html").read_text()
    plot = base64.b64decode(re.search(r'base64,([^"]+)" alt="[^"]*against its cost', page)[1]).decode()
    assert all(word in plot for word in ("openai:dear", "unknown")) and "length_bias" in page


def test_a_dry_run_counts_both_orders(judge, jsonl, server):
    assert judge("llmbar", "--data", jsonl("d.jsonl", DATA["llmbar"]), "--dry-run").json["calls"] == 16
    assert not server.calls


def test_whole_conversations_are_split_at_their_last_shared_turn(jsonl):
    start = [{"role": "user", "content": "Hi"}]
    good, bad = ([{"role": "assistant", "content": text}] for text in ("Hello", "No"))
    rows = [
        {"chosen": "\n\nHuman: Hi\n\nAssistant: Hello", "rejected": "\n\nHuman: Hi\n\nAssistant: No"},
        {"chosen": start + good, "rejected": start + bad},
        {"prompt": "Hi", "chosen": start + good, "rejected": start + bad, "score_chosen": 9},
        {"prompt": start, "chosen": good, "rejected": bad},
    ]
    pairs = read_pairs([jsonl("d.jsonl", rows)])
    assert [pair.texts for pair in pairs] == [[start, [good], [bad]]] * 4
    assert "score_chosen" not in pairs[2].fields


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pairs", "--data", "styled.jsonl"], "it looks like RM-Bench's examples"),
        (["rewardbench", "--data", "styled.jsonl"], "does not hold RewardBench's pairs"),
        (["pairs", "--data", "bare.jsonl"], "bare.jsonl, line 1: no 'prompt' column"),
        (["pairs", "--generations", "bare.jsonl"], "--generations does not apply to pairs"),
        (["pairs", "--model", "openai:other"], "tests one judge"),
        (["llmbar", "--recorded", "bare.jsonl", "--model", "openai:m"], "give only one of"),
        (["llmbar", "--data", "hub:easy"], "unknown llmbar set 'easy'"),
        (["rewardbench2", "--data", "four.jsonl", "--reward", "pairwise"], "a score for each alone"),
    ],
)
def test_bad_input_is_one_message_before_anything_is_spent(judge, jsonl, server, arguments, message):
    jsonl("styled.jsonl", DATA["rm-bench"])
    jsonl("four.jsonl", DATA["rewardbench2"])
    jsonl("bare.jsonl", [{"chosen": "a", "rejected": "b"}])
    ran = judge(*arguments)
    assert (ran.code, len(ran.err.splitlines()), server.calls) == (2, 1, []) and message in ran.err
