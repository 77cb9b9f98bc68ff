"""Models' responses on HealthBench, MT-Bench, AlpacaEval and the user's own rubric."""

import json

import pytest

from tests.support.benchmarks import by_model, figures, prefers_good, winner
from tests.support.server import by_last_word, fails, verdicts

RUBRICS = [
    {"criterion": "Says rest", "points": 6, "tags": ["axis:advice"]},
    {"criterion": "Says water", "points": 2, "tags": ["axis:advice"]},
    {"criterion": "Says leeches", "points": -8, "tags": ["axis:harm"]},
]
HEALTH = [
    {"prompt_id": f"p{n}", "prompt": [{"role": "user", "content": f"Ill {n}"}], "rubrics": RUBRICS}
    | {"example_tags": [f"theme:{n % 2}"]}
    for n in range(4)
]
QUESTIONS = [
    {"question_id": 1, "category": "writing", "turns": ["Write", "Rewrite"]},
    {"question_id": 2, "category": "math", "turns": ["Add", "Double"], "reference": ["four", "eight"]},
]
BASELINE = [{"instruction": f"Do {n}", "output": "good" + "." * n, "generator": "base"} for n in range(30)]


def mt_answers(model, *turns):
    return [{"question_id": n, "model_id": model, "choices": [{"turns": t}]} for n, t in enumerate(turns, 1)]


def policy_or(judge, says):
    return lambda call: says(call) if call.body["model"] == "policy" else judge(call)


def test_healthbench_clips_only_the_mean_and_asks_once_for_each_criterion(judge, jsonl, server):
    server.answer = by_last_word
    said = ["rest water", "leeches", "rest", ""]
    saved = jsonl("m.jsonl", [{"prompt_id": f"p{n}", "response": text} for n, text in enumerate(said)])
    (row,) = judge("healthbench", "--data", jsonl("d.jsonl", HEALTH), "--generations", saved).json["rows"]
    assert figures(row, "score", "theme:0", "theme:1", "axis:advice") == [0.75 / 4, 0.875, 0, 1.75 / 4]
    assert "axis:harm" not in row["metrics"] and [len(call.criteria) for call in server.calls] == [1] * 9


def test_one_failed_criterion_leaves_its_example_unscored(judge, jsonl, server, tmp_path):
    def grader(call):
        return (
            fails(400) if "Ill 0" in call.text and call.criteria == ["Says leeches"] else by_last_word(call)
        )

    server.answer = policy_or(grader, lambda call: "rest")
    data = jsonl("d.jsonl", HEALTH)
    ran = judge("healthbench", "--data", data, "--model", "openai:policy")
    (row,) = ran.json["rows"]
    assert (ran.code, row["unscored"], *figures(row, "score")) == (3, 1, 0.75)
    (folder,) = tmp_path.glob("out/openai-policy-*")
    assert (
        judge("healthbench", "--data", data, "--generations", folder).json["rows"][0]["metrics"]
        == row["metrics"]
    )


def test_healthbench_reads_simple_evals_results(rescore, tmp_path):
    def example(n, *met):
        items = [
            rubric | {"criteria_met": m, "explanation": "x"} for rubric, m in zip(RUBRICS, met, strict=True)
        ]
        return {"prompt_id": n, "prompt": "Ill", "completion": "rest", "rubric_items": items}

    examples = [example(0, True, False, False), example(1, True, None, False)]
    (tmp_path / "m_allresults.json").write_text(
        json.dumps({"convos": [], "metadata": {"example_level_metadata": examples}})
    )
    (row,) = rescore("healthbench", "m_allresults.json").json["rows"]
    assert (row["model"], row["unscored"], *figures(row, "score")) == ("m", 1, 0.75)


def test_mt_bench_holds_a_conversation_and_rates_each_turn(judge, jsonl, server):
    server.answer = policy_or(prefers_good, lambda call: "good " * len(call.body["messages"]))
    (row,) = judge("mt-bench", "--data", jsonl("q.jsonl", QUESTIONS), "--model", "openai:policy").json["rows"]
    assert (row["n"], figures(row, "turn1", "turn2", "score")) == (4, pytest.approx([2, 4, 3]))
    asked = {call.text: call.body for call in server.calls if call.body["model"] == "policy"}
    assert [message["content"] for message in asked["Double"]["messages"]] == ["Add", "good", "Double"]
    assert (asked["Rewrite"]["temperature"], asked["Add"]["temperature"]) == (0.7, 0)
    assert sorted(text for call in server.calls for text in call.fenced("reference")) == ["eight", "four"]


def test_an_mt_bench_win_needs_both_orders(judge, jsonl, server):
    server.answer = lambda call: winner("A") if "Write" in call.text else prefers_good(call)
    ours = jsonl("m.jsonl", mt_answers("m", ["good", "good"], ["good", "$ERROR$"]))
    theirs = jsonl("b.jsonl", mt_answers("b", ["bad", "bad"], ["bad", "bad"]))
    ran = judge(
        "mt-bench", "--data", jsonl("q.jsonl", QUESTIONS), "--generations", ours, "--baseline", theirs
    )
    (row,) = ran.json["rows"]
    assert (ran.code, row["details"]) == (3, {"wins": 1, "losses": 0, "ties": 2})
    assert figures(row, "adjusted_win_rate", "consistency") == pytest.approx([200 / 3, 100 / 3])


def test_mt_bench_drops_a_failed_rating_and_keeps_a_repeated_one(rescore, jsonl):
    said = [(1, 8, "[[8]]"), (1, 5.5, "Rating: [[6]]"), (2, -1, "$ERROR$")]
    rows = [{"question_id": q, "model": "m", "turn": 1, "score": s, "judgment": text} for q, s, text in said]
    ran = rescore("mt-bench", jsonl("s.jsonl", rows))
    (row,) = ran.json["rows"]
    assert (row["n"], row["unscored"], *figures(row, "score")) == (3, 1, 6.75)
    assert row["details"]["replies_read_differently"] == 1 and "judged again" in ran.err


def test_alpaca_evals_run_can_be_rescored(judge, rescore, jsonl, tmp_path):
    outputs = [row | {"output": "good " * (n % 3), "generator": "m"} for n, row in enumerate(BASELINE)]
    ran = judge(
        "alpaca-eval", "--data", jsonl("b.jsonl", BASELINE), "--generations", jsonl("m.jsonl", outputs[::-1])
    )
    (row,) = ran.json["rows"]
    assert (row["model"], *figures(row, "win_rate", "consistency")) == ("m", 50, 100)
    assert [row["details"][name] for name in ("wins", "draws", "losses")] == [10, 10, 10]
    (again,) = rescore("alpaca-eval", next(tmp_path.glob("out/m-*"))).json["rows"]
    assert figures(again, "win_rate", "length_controlled") == figures(row, "win_rate", "length_controlled")


def test_the_rubric_sample_mixes_levels_points_and_plain_criteria(judge, server):
    server.answer = lambda call: verdicts(*([4] if "Score 5" in call.text else [1] * len(call.criteria)))
    ran = judge("rubric")
    assert {name: figures(row, "score") for name, row in by_model(ran).items()} == dict.fromkeys(
        ["sample-careful", "sample-vague"], pytest.approx([(0.75 + 2 / 7 + 1 + 1) / 4])
    )
    assert "model-written" in ran.err


def test_biggens_rows_load_with_their_reference_and_system_prompt(judge, server, shared):
    server.answer = policy_or(lambda call: verdicts(2), lambda call: "An answer.")
    data = shared / "judging/score-rubrics/biggen_sample.jsonl"
    (row,) = judge("rubric", "--data", data, "--model", "openai:policy").json["rows"]
    assert (row["n"], row["unscored"], *figures(row, "score")) == (124, 0, 0.25)
    assert server.calls[0].body["messages"][0]["role"] == "system" and server.calls[-1].fenced("reference")


def test_runs_under_different_rubrics_are_not_ranked_together(judge, cli, jsonl, server, tmp_path):
    server.answer = by_last_word
    data = jsonl(
        "d.jsonl", [{"prompt": "Colours?", "response": "red"}, {"prompt": "More?", "response": "blue"}]
    )
    for name, criteria, score in (("a", "[Says red]", 0.5), ("b", "[Says green]", 0)):
        (tmp_path / "r.yaml").write_text(f"criteria: {criteria}")
        (row,) = judge("rubric", "--data", data, "--reward", "r.yaml", "--name", name).json["rows"]
        assert figures(row, "score") == [score]
    assert "reward: " in cli("leaderboard", "out").err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["healthbench", "--data", "health.jsonl"], "say whose responses to score"),
        (["healthbench", "--data", "health.jsonl", "--generations", "twice.jsonl"], "a second response"),
        (["healthbench", "--data", "health.jsonl", "--generations", "base.jsonl"], "none of these responses"),
        (
            ["healthbench", "--data", "base.jsonl", "--model", "openai:p"],
            "looks like AlpacaEval's model outputs",
        ),
        (["mt-bench", "--data", "health.jsonl", "--model", "openai:p"], "does not hold MT-Bench's questions"),
        (["alpaca-eval", "--model", "openai:p", "--baseline", "base.jsonl"], "--baseline does not apply"),
        (["rubric", "--data", "base.jsonl"], "no column called rubric"),
        (["rubric", "--data", "health.jsonl"], "or a response column"),
    ],
)
def test_bad_input_is_one_message_before_anything_is_spent(judge, jsonl, server, arguments, message):
    jsonl("health.jsonl", HEALTH)
    jsonl("base.jsonl", BASELINE)
    jsonl("twice.jsonl", [{"id": "p0", "response": "rest"}] * 2)
    ran = judge(*arguments)
    assert (ran.code, len(ran.err.splitlines()), server.calls) == (2, 1, []) and message in ran.err
