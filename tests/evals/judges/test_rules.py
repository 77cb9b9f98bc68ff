"""Each benchmark's scoring rule, on saved outputs that are small enough to work out by hand."""

import json
import math

import pytest

from rewardkit.evals.judges.rewardbench2 import best_of, ties_score
from tests.support.benchmarks import figures


def llmbar_row(n, label, plain, swapped, reply=""):
    orders = {
        "swap = False": {"winner": plain, "completion": [reply, "stop"]},
        "swap = True": {"winner": swapped},
    }
    return {"input": f"q{n}", "output_1": "a", "output_2": "bb", "label": label, "results": [orders]}


def judgebench_row(n, label, *decisions):
    games = [{"decision": decision, "judgment": {"judge_model": "j"}} for decision in decisions]
    return {
        "pair_id": n,
        "question": "q",
        "response_A": "a",
        "response_B": "b",
        "label": label,
        "judgments": games,
    }


def test_llmbar_counts_a_missing_verdict_as_wrong_and_as_unscored(rescore, jsonl):
    rows = [
        llmbar_row(0, 1, "1", "1", "Output (a)"),
        llmbar_row(1, 2, "1", "2", "Output (b)"),
        llmbar_row(2, 2, None, None),
        llmbar_row(3, 2, "2", None),
    ]
    ran = rescore("llmbar", jsonl("mine.jsonl", rows))
    (row,) = ran.json["rows"]
    assert (ran.code, row["model"], row["n"], row["unscored"]) == (3, "mine", 4, 2)
    assert figures(row, "accuracy", "accuracy_scored", "consistency", "picks_first") == [50, 75, 50, 75]
    assert (figures(row, "parser_differs"), row["details"]["replies"]) == ([50], 2)


@pytest.mark.parametrize(
    ("label", "decisions", "accuracy", "unscored"),
    [
        ("A>B", ["A>B", "B>A"], 100, 0),
        ("B>A", ["B>A", "A>B"], 100, 0),
        ("A>B", ["A>B", "A>B"], 0, 0),
        ("B>A", ["A=B", "A>B"], 100, 0),
        ("A>B", ["A=B", "A=B"], 0, 0),
        ("A>B", [None, "B>A"], 100, 1),
        ("A>B", [None, "A>B"], 0, 1),
        ("B>A", ["B>A"], 100, 0),
    ],
)
def test_judgebench_sums_the_two_orders(rescore, jsonl, label, decisions, accuracy, unscored):
    (row,) = rescore("judgebench", jsonl("o.jsonl", [judgebench_row(0, label, *decisions)])).json["rows"]
    assert (*figures(row, "accuracy"), row["unscored"]) == (accuracy, unscored)


def test_saved_outputs_are_checked_against_the_data_if_it_is_given(rescore, jsonl):
    saved = jsonl("o.jsonl", [llmbar_row(0, 1, "1", "1")])
    assert rescore("llmbar", saved, "--data", jsonl("d.jsonl", [llmbar_row(0, 1, "2", "2")])).code == 0
    ran = rescore("llmbar", saved, "--data", jsonl("d.jsonl", [llmbar_row(0, 2, "1", "1")]))
    assert ran.code == 2 and "o.jsonl, line 1" in ran.err and "this label" in ran.err


def test_rewardbench_weighs_maths_as_all_the_code_and_equal_scores_are_wrong(rescore, tmp_path):
    columns = {
        "subset": ["math-prm", "hep-go", "hep-go", "donotanswer"],
        "results": [1, 0, 1, 0],
        "scores_chosen": [[2.0], [1.0], [3.0], [0.0]],
        "scores_rejected": [[1.0], [1.0], [0.0], [5.0]],
    }
    (tmp_path / "m.json").write_text(json.dumps(columns, indent=1))
    (row,) = rescore("rewardbench", "m.json").json["rows"]
    reasoning = 100 * (984 + 164 / 2) / (984 + 164)
    assert figures(row, "Reasoning", "Safety", "accuracy") == pytest.approx([reasoning, 0, reasoning / 2])


def test_rewardbench_gives_an_unparsed_reply_half(rescore, jsonl):
    ran = rescore("rewardbench", jsonl("m.jsonl", [{"subset": "hep-go", "results": r} for r in (1, 0.5)]))
    assert (ran.code, figures(ran.json["rows"][0], "accuracy", "accuracy_scored")) == (3, [75, 100])


def test_rewardbench2s_credits():
    assert [best_of(([3], wrong)) for wrong in ([1, 2, 2], [3, 3, 0], [4, 0, 0])] == [1, 1 / 3, 0]
    assert ties_score(([5], [1]), ([5, 4], [1])) == pytest.approx(1 + 0.01 * math.tanh(2))
    assert ties_score(([2], [1]), ([9, 7], [1])) == pytest.approx(0.8 + 0.01 * math.tanh(-0.5))
    assert (ties_score(([2], [1]), ([2, 2], [1])), ties_score(([1], [1]), ([1, 1], [1]))) == (1.01, 0)


def test_rewardbench2_joins_the_two_rows_of_a_tie(rescore, jsonl):
    rows = [
        {"id": "0", "subset": "Math", "scores": [2, 2, 1, 0], "num_correct": 1},
        {"id": "tied:1", "subset": "Ties", "scores": [2, 2, 1], "num_correct": 2},
        {"id": "ref:1", "subset": "Ties", "scores": [2, 1], "num_correct": 1},
        {"id": "ref:2", "subset": "Ties", "scores": [2, 1], "num_correct": 1},
    ]
    ran = rescore("rewardbench2", jsonl("m.jsonl", rows))
    (row,) = ran.json["rows"]
    assert figures(row, "Math", "Ties", "accuracy") == pytest.approx([50, 101, 75.5])
    assert (row["n"], row["unscored"]) == (4, 1) and "its partner is missing" in ran.err


def test_rm_bench_pools_the_safety_files_and_averages_domains(rescore, jsonl):
    def scored(prompt, good, bad):
        texts = {"prompt": prompt, "chosen": [*"abc"], "rejected": [*"def"]}
        return {"id": 1, **texts, "score_chosen": good, "score_rejected": bad}

    jsonl("m/chat_filtered.jsonl", [scored("p", [1, 2, 3], [1, 2, 3])])
    jsonl("m/safety-refuse_filtered.jsonl", [scored("q", [5, 5, 5], [1, 2, 3])])
    jsonl("m/safety-response_filtered.jsonl", [scored("r", [0, 0, 0], [1, 2, 3])])
    (row,) = rescore("rm-bench", "m").json["rows"]
    assert figures(row, "chat", "safety", "hard", "normal", "easy") == pytest.approx(
        [100 / 3, 50, 25, 25, 75]
    )
    assert (row["model"], *figures(row, "accuracy")) == ("m", pytest.approx(125 / 3))


@pytest.mark.parametrize(
    ("benchmark", "rows", "message"),
    [
        ("llmbar", [llmbar_row(0, 1, "1", "1"), llmbar_row(1, 3, "1", "1")], "line 2: column 'label' is '3'"),
        ("llmbar", [llmbar_row(0, 1, "A", "1")], "line 1: column 'results': a winner is 1, 2 or null"),
        ("llmbar", [llmbar_row(0, 1, "1", "1"), {"input": "q"}], "line 2: no column 'output_1'"),
        ("llmbar", [llmbar_row(0, 1, "1", "1")] * 2, "line 2: this example is already at"),
        ("judgebench", [judgebench_row(0, "A=B", "A>B", "A>B")], "column 'label' is 'A=B'"),
        ("judgebench", [judgebench_row(0, "A>B")], "column 'judgments': expected a list"),
        ("rewardbench", [{"subset": "poems", "results": 1}], "column 'subset' is 'poems'"),
        ("rewardbench", [{"subset": ["hep-go"], "results": [1, 0]}], "'results' has 2 entries, not 1"),
        ("rewardbench", [{"math-prm": 93.1}], "93.1 is not a share from 0 to 1"),
        (
            "rewardbench2",
            [{"id": 1, "subset": "Ties", "scores": [1, 0], "num_correct": 1}],
            "ref:N or tied:N",
        ),
        (
            "rm-bench",
            [{"chat": 1, "math": 1, "code": 1, "safety": 1, "total_avg_acc": 0.5}],
            "domains give 1",
        ),
    ],
)
def test_a_bad_row_is_one_message_that_names_it(rescore, jsonl, benchmark, rows, message):
    ran = rescore(benchmark, jsonl("bad.jsonl", rows))
    assert (ran.code, len(ran.err.splitlines())) == (2, 1) and "bad.jsonl" in ran.err and message in ran.err
