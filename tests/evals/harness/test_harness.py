"""The real lm-eval, on local tasks and a tiny random model."""

import json
import sys

import pytest

import rewardkit as rk
from rewardkit.evals.harness import RewardFilter, process_results
from tests.support import tiny
from tests.support.benchmarks import figures, write_length_reward
from tests.support.server import fails, verdicts

pytest.importorskip("lm_eval")

DATA = """dataset_path: json
dataset_kwargs: {{data_files: {{test: {0}.jsonl}}, cache_dir: data}}
test_split: test
"""
CHOICE = """output_type: multiple_choice
doc_to_text: "{{question}}"
doc_to_choice: [left, right]
doc_to_target: answer
metric_list: [{metric: acc}, {metric: acc_norm}]
"""
REWARDED = """output_type: generate_until
doc_to_text: "{{question}}"
doc_to_target: ""
generation_kwargs: {until: ["\\n\\n"], max_gen_toks: 6}
filter_list:
  - name: rewardkit
    filter:
      - function: !function rewardkit.evals.harness.RewardFilter
        reward: characters.yaml
process_results: !function rewardkit.evals.harness.process_results
metric_list:
  - {metric: reward, aggregation: mean, higher_is_better: true}
  - {metric: reward_unscored, aggregation: mean, higher_is_better: false}
"""
TEXT = 'output_type: loglikelihood_rolling\ndoc_to_text: ""\ndoc_to_target: question\n'
GROUP = "group: both\ntask: [few, many]\naggregate_metric_list: [{metric: acc, weight_by_size: false}]\n"


@pytest.fixture
def harness(cli, jsonl, tmp_path):
    jsonl("few.jsonl", [{"question": f"Way {n}?", "answer": 0} for n in range(3)])
    jsonl("many.jsonl", [{"question": f"Side {n}?", "answer": int(n > 1)} for n in range(9)])
    (tasks := tmp_path / "tasks").mkdir()
    for name, rows, rest in [
        ("few", "few", CHOICE),
        ("many", "many", CHOICE),
        ("said", "many", REWARDED),
        ("text", "few", TEXT),
    ]:
        (tasks / f"{name}.yaml").write_text(f"task: {name}\n{DATA.format(rows)}{rest}")
    (tasks / "both.yaml").write_text(GROUP)
    write_length_reward(tmp_path)
    tiny.save(tmp_path / "m")
    return lambda *arguments: cli("eval", "lm-eval", "--out", "out", "--json", *arguments)


def test_our_figures_are_the_harnesss_own(harness, cli, tmp_path, monkeypatch):
    from lm_eval.__main__ import cli_evaluate
    from lm_eval.tasks import TaskManager

    usual = TaskManager.__init__  # indexing the harness's own thousands of tasks would take seconds
    monkeypatch.setattr(TaskManager, "__init__", lambda *a, **k: usual(*a, **k | {"include_defaults": False}))
    command = (
        "lm_eval run --model hf --model_args pretrained=m,dtype=float32 --device cpu --include_path tasks"
    )
    monkeypatch.setattr(sys, "argv", f"{command} --tasks both,said --log_samples --output_path saved".split())
    cli_evaluate()
    theirs = json.loads(next(tmp_path.glob("saved/*/results_*.json")).read_text())["results"]
    expected = pytest.approx([theirs["both"]["acc,none"], theirs["said"]["reward,rewardkit"]])

    (ours,) = harness("--model", "hf:m", "--task", "both,said", "--data", "tasks").json["rows"]
    (saved,) = harness("--recorded", "saved").json["rows"]
    assert figures(ours, "both", "said") == expected and figures(saved, "both", "said") == expected
    assert (ours["n"], ours["unscored"]) == (21, 0) and figures(ours, "said")[0] > 0
    assert cli("leaderboard", "out", "--out", "board.md").code == 0
    assert "| both | hf:m | m | 0.000" in (tmp_path / "board.md").read_text()


def test_a_perplexity_is_shown_but_not_ranked(harness):
    ran = harness("--model", "hf:m", "--task", "few,text", "--data", "tasks", "--limit", "2")
    (row,) = ran.json["rows"]
    assert (row["n"], row["part"]) == (2, "text (2)") and figures(row, "text/byte_perplexity")[0] > 1


def test_an_unscored_response_has_no_reward(server):
    server.answer = lambda call: (
        fails(400, "outage") if "lost" in call.text else verdicts(int("red" in call.fenced("response")[0]))
    )
    judge = {"model": "openai:j", "base_url": server.url}
    scorer = RewardFilter({"criteria": ["Names the colour"]}, prompt="ask", judge=judge)
    found = scorer.apply([["red", "blue"], ["lost"]], [{"ask": "Colour?"}] * 2)
    assert [process_results({}, [scored]) for scored in found] == [
        {"reward": 0.5, "reward_unscored": 0},
        {"reward_unscored": 1},
    ]
    assert server.calls[0].fenced("prompt") == ["Colour?"]
    with pytest.raises(rk.InputError, match="last filter"):
        process_results({}, ["plain text"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--model", "openai:m", "--task", "few"], "needs --model hf:CHECKPOINT"),
        (["--model", "hf:m", "--task", "few", "--data", "few.jsonl"], "a folder of task YAML files"),
        (["--model", "hf:./nowhere", "--task", "few", "--data", "tasks"], "no such folder"),
        (["--recorded", "few.jsonl"], "does not hold lm-eval's results"),
    ],
)
def test_bad_input_is_refused(harness, arguments, message):
    ran = harness(*arguments)
    assert ran.code == 2 and message in ran.err
