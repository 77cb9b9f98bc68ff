"""What only the provider does, on a loopback server through the real SDK."""

import asyncio
import json

import pytest

from rewardkit.judging.backends import anthropic_batches
from tests.support.rewards import RUBRIC, judged, right, rows, values
from tests.support.server import Says, by_last_word, fails

SONNET = "anthropic:claude-sonnet-4-6"


@pytest.fixture(autouse=True)
def _quick_polls(monkeypatch):
    monkeypatch.setattr(anthropic_batches, "_FIRST_POLL", 0.01)
    monkeypatch.setattr(anthropic_batches, "_GATHER_SECONDS", 0.02)


def test_every_rubric_is_asked_for_the_same_small_schema_without_ranges(server):
    judged(server, backend="anthropic").score(rows(1))
    judged(server, {"criteria": [f"Says {n}" for n in range(60)]}, backend="anthropic").score(rows(1))
    small, large = (json.dumps(call.body["output_config"]) for call in server.calls)
    assert small == large and "minimum" not in small and "maximum" not in small
    assert "temperature" not in server.calls[0].body


def test_a_model_without_structured_output_is_asked_in_words(server):
    server.script(fails(400, "This model does not support output_config.format"), by_last_word)
    assert values(judged(server, backend="anthropic").score(rows(2)[1:])) == [0.5]
    assert "output_config" not in server.calls[1].body


def test_the_prefix_that_criteria_share_is_marked_for_caching_and_priced_so(server):
    usage = {
        "input_tokens": 0,
        "output_tokens": 0,
        "cache_read_input_tokens": 1000,
        "cache_creation_input_tokens": 100,
    }
    server.answer = lambda call: Says(by_last_word(call), message={"usage": usage})
    reward = judged(server, RUBRIC | {"mode": "each"}, model=SONNET)
    assert values(reward.score(rows(2)[1:])) == [0.5]
    (shared, first), (same, second) = (call.body["messages"][0]["content"] for call in server.calls)
    assert shared == same and shared["cache_control"] == {"type": "ephemeral"} and first != second
    assert reward.usage.cost == pytest.approx(2 * (1000 * 0.30 + 100 * 3.75) / 1e6)


def test_a_batch_is_one_submission_at_half_the_price(server):
    reward = judged(server, model=SONNET, batch=True)
    assert values(reward.score(rows(90))) == right(90)
    assert len(server.batches) == 1
    assert reward.usage.cost == pytest.approx(90 * 0.0045 / 2)


def test_bad_and_failed_batch_results_go_into_another_batch(server):
    overloaded = {
        "type": "errored",
        "error": {"type": "error", "error": {"type": "overloaded_error", "message": "x"}},
    }
    server.script("prose", overloaded, {"type": "expired"}, by_last_word)
    assert values(judged(server, backend="anthropic", batch=True).score(rows(6))) == right(6)
    assert len(server.calls) == 9


@pytest.mark.parametrize("forgotten", [False, True])
def test_an_interrupted_batch_is_resumed_without_resubmitting(server, caplog, forgotten):
    async def interrupt():
        waiting = asyncio.ensure_future(judged(server, backend="anthropic", batch=True).ascore(rows(6)))
        while "waiting for batch" not in caplog.text and not waiting.done():
            await asyncio.sleep(0.01)
        waiting.cancel()

    server.batches_end = False
    asyncio.run(interrupt())
    server.batches_end = True
    if forgotten:
        server.batches = {"another": []}
    assert values(judged(server, backend="anthropic", batch=True).score(rows(6))) == right(6)
    assert len(server.calls) == (12 if forgotten else 6)
