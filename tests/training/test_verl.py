import asyncio
import json
import shlex
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet
import pytest

import rewardkit as rk
from rewardkit.training.verl import acompute_score, compute_score
from tests.support.rewards import RUBRIC, right, rows, values
from tests.support.server import fails

ROOT = Path(__file__).parents[2]
ROUTED = {"routes": {"sum": {"type": "exact_match"}, "poem": {"type": "length", "max_words": "limit"}}}
TABLE = [
    {"prompt": "2 + 2?", "data_source": "sum", "answer": 4, "response": "4"},
    {"prompt": "Half of 1?", "data_source": "sum", "answer": "1/2", "response": "2"},
    {
        "messages": [{"role": "user", "content": "Sing."}],
        "data_source": "poem",
        "limit": 2,
        "response": "la la",
    },
]


def options(server, **more):
    return {"reward": RUBRIC, "judge": "openai:m", "base_url": server.url, **more}


def test_converted_rows_get_the_numbers_of_score_and_the_same_keys_on_every_route(cli, jsonl, tmp_path):
    assert cli("to-verl", jsonl("rows.jsonl", TABLE), "--out", "rows.parquet").code == 0
    converted = pyarrow.parquet.read_table(tmp_path / "rows.parquet").to_pylist()
    assert (
        converted[0]["prompt"]
        == converted[0]["extra_info"]["prompt"]
        == [{"role": "user", "content": "2 + 2?"}]
    )
    results = [
        compute_score(
            row["data_source"],
            given["response"],
            row["reward_model"]["ground_truth"],
            row["extra_info"],
            reward=ROUTED,
        )
        for row, given in zip(converted, TABLE, strict=True)
    ]
    assert [result["score"] for result in results] == values(rk.load(ROUTED).score(TABLE)) == [1, 0, 1]
    assert {tuple(result) for result in results} == {("score", "unscored", "error", "exact_match", "length")}


def test_concurrent_single_calls_share_one_limit(server):
    server.delay = 0.05
    with ThreadPoolExecutor(16) as threads:
        results = threads.map(
            lambda r: compute_score("x", r["response"], **options(server, concurrency=4)), rows(32)
        )
    assert [result["score"] for result in results] == right(32)
    assert server.peak == 4


def test_the_async_hook(server):
    async def step():
        return await asyncio.gather(
            *(acompute_score("x", row["response"], **options(server)) for row in rows(6))
        )

    assert [result["score"] for result in asyncio.run(step())] == right(6)


def test_a_fallback_must_be_chosen_is_flagged_and_does_not_hide_an_outage(server):
    server.answer = lambda _: fails(400, "judge is down")
    with pytest.raises(rk.TooManyUnscored, match=r"judge is down.*fallback"):
        compute_score("x", "red", **options(server))
    results = [compute_score("x", "red", **options(server, fallback=-1)) for _ in range(8)]
    assert {(result["score"], result["unscored"], result["rubric"]) for result in results} == {(-1, 1, None)}
    with pytest.raises(rk.TooManyUnscored, match="judge is down"):
        compute_score("x", "red", **options(server, fallback=-1))


def test_a_misspelt_option_is_refused():
    with pytest.raises(rk.InputError, match="did you mean 'fallback'"):
        compute_score("x", "a", "a", reward="exact_match", falback=0)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["compute_score", "acompute_score"])
def test_through_verls_own_config_loader_data_set_and_manager(cli, jsonl, tmp_path, name):
    cli("to-verl", jsonl("rows.jsonl", TABLE), "--out", "rows.parquet")
    (tmp_path / "routed.json").write_text(json.dumps(ROUTED))
    launch = (ROOT / "examples/training/verl.sh").read_text().partition("main_ppo")[2].replace("\\\n", "")
    overrides = [word.replace("${REWARD:-math}", "routed.json") for word in shlex.split(launch)[:-1]]
    overrides = [word.partition("=")[0] + "=1" if "$" in word else word for word in overrides]
    command = [ROOT / ".venv-verl/bin/python", Path(__file__).with_name("in_verl.py"), *overrides]
    ran = subprocess.run(
        [*command, f"reward.custom_reward_function.name={name}"], capture_output=True, text=True
    )
    assert ran.returncode == 0, ran.stderr[-3000:]
    found = json.loads(ran.stdout.splitlines()[-1])
    assert found["scores"] == [1, 0, 1]
    assert found["validation"] == {"sum": {"exact_match": 0.5}, "poem": {"length": 1}}
