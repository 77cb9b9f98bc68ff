import math

import pytest

from rewardkit import InputError
from rewardkit.judging.backends.http import retry_after
from tests.support.rewards import judged, right, rows, values
from tests.support.server import Says, by_last_word, fails, verdicts


def top_tokens(**chances):
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    return Says("x", finish="length", choice={"logprobs": {"content": [{"top_logprobs": top}]}})


@pytest.mark.parametrize(
    ("parameter", "complaint"),
    [
        ("response_format", "'response_format' of type 'json_schema' is not supported with this model."),
        ("chat_template_kwargs", "Unrecognized request argument supplied: chat_template_kwargs"),
        ("max_tokens", "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."),
        ("temperature", "Unsupported value: 'temperature' does not support 0.0 with this model."),
    ],
)
def test_a_parameter_that_the_server_refuses_is_left_out_from_then_on(server, parameter, complaint):
    server.answer = lambda call: fails(400, complaint) if parameter in call.body else by_last_word(call)
    assert values(judged(server, concurrency=1).score(rows(3))) == right(3)
    assert len(server.calls) == 4


def test_guided_json_in_the_reasoning_field_counts_and_a_draft_there_does_not(server):
    server.script(Says(None, message={"reasoning": verdicts(1, 0)}))
    assert values(judged(server).score(rows(1))) == [0.5]
    server.script(Says(None, message={"reasoning": f"Perhaps {verdicts(1, 1)}"}))
    assert values(judged(server).score(rows(2)[1:])) == [None]


def test_scores_weighted_by_token_probability(server):
    server.script(top_tokens(Yes=0.3, yes=0.3, No=0.2, Maybe=0.2))
    assert values(judged(server, {"criteria": ["a"], "mode": "logprob"}).score(rows(1))) == [
        pytest.approx(0.75)
    ]
    server.script(top_tokens(**{"5": 0.5, "3": 0.5}))
    assert values(judged(server, {"type": "rating", "mode": "logprob"}).score(rows(1))) == [
        pytest.approx(0.75)
    ]
    server.script(top_tokens(Hmm=1))
    assert values(judged(server, {"criteria": ["b"], "mode": "logprob"}).score(rows(1))) == [None]


def test_a_server_without_log_probabilities_is_named(server):
    server.script("Yes")
    with pytest.raises(InputError, match="no log-probabilities"):
        judged(server, {"criteria": ["a"], "mode": "logprob"}).score(rows(1))


def test_a_lone_surrogate_is_sent_as_valid_text(server):
    assert values(judged(server).score([{"response": "red \ud83d"}])) == [0.5]


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry-after-ms": "1500"}, 1.5),
        ({"retry-after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
        ({"retry-after": "x"}, None),
    ],
)
def test_retry_after(headers, seconds):
    assert retry_after(headers) == seconds


def test_a_prompt_that_fits_with_a_shorter_reply_gets_the_room_that_is_left(server):
    complaint = "This model's maximum context length is 2048 tokens. However, you requested 640 output tokens"
    server.answer = lambda call: fails(400, complaint) if "max_tokens" in call.body else by_last_word(call)
    assert values(judged(server).score(rows(2)[1:])) == [0.5]
