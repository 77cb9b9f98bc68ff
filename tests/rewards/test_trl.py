import json
import pickle
from types import SimpleNamespace

import pytest

import rewardkit as rk
from tests.support.rewards import RUBRIC, judged, right, rows, values
from tests.support.server import by_last_word, fails

GATED = {
    "name": "r",
    "signals": {"gate": {"type": "regex", "pattern": "red"}, "quality": RUBRIC},
    "formula": "gate * quality",
}


def batch(table):
    return {"prompts": [row["prompt"] for row in table], "completions": [row["response"] for row in table]}


def turn(role, text):
    return {"role": role, "content": text}


def test_plain_and_chat_completions_get_the_numbers_of_score(server):
    function = pickle.loads(pickle.dumps(judged(server).for_trl()))
    chats = {
        "prompts": [[turn("user", "Colours?")]] * 6,
        "completions": [[turn("assistant", r["response"])] for r in rows(6)],
    }
    assert function(**batch(rows(6))) == function(**chats) == right(6)
    assert len(server.calls) == 6


def test_a_verifier_reads_the_last_turn_and_the_data_sets_columns():
    episode = [turn("assistant", "five"), turn("tool", "wrong"), turn("assistant", "six")]
    function = rk.load("exact_match").for_trl()
    assert function(
        ["?"] * 2, [episode] * 2, answer=["six", "five"], completion_ids=[[1], [2]], log_extra=print
    ) == [1, 0]


def test_an_unscored_completion_is_masked_and_everything_is_logged(server):
    server.answer = lambda call: fails(400) if "red 1" in call.text else by_last_word(call)
    logged = {}
    function = judged(server, GATED, price={"input": 1, "output": 0}).for_trl()
    assert function(**batch(rows(4)), log_metric=logged.__setitem__) == [0, None, 1, 0]
    expected = {"parts/gate": 0.5, "parts/quality": 1, "gate_rate": 0.5, "unscored_rate": 0.25, "cost": 0.001}
    assert logged == pytest.approx({f"rewards/r/{name}": value for name, value in expected.items()})


def test_an_outage_stops_training_with_its_cause(server):
    function = judged(server).for_trl()
    function(**batch(rows(40)))
    server.answer = lambda _: fails(400, "judge is down")
    assert function(**batch(rows(48)[40:])) == [None] * 8
    with pytest.raises(rk.TooManyUnscored, match=r"16 of the last 56.*judge is down"):
        function(**batch(rows(56)[48:]))


def test_the_rollout_log_is_a_table_that_scores_the_same(tmp_path):
    reward, log = rk.load("exact_match"), tmp_path / "rollouts.jsonl"
    for step in (0, 1):
        state = SimpleNamespace(global_step=step)
        reward.for_trl(rollouts=log)(list("aabb"), list("xyxy"), answer=list("xxyy"), trainer_state=state)
    logged = [json.loads(line) for line in log.read_text().splitlines()]
    assert [row["value"] for row in logged] == values(reward.score(log)) == [1, 0, 0, 1] * 2
    assert [row["step"] for row in logged] == [0] * 4 + [1] * 4
    assert len({row["group"] for row in logged}) == 4 and logged[0]["group"] == logged[1]["group"]
