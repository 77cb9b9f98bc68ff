import pytest

from tests.support.rewards import judged, rows, values

PAIR = [{"prompt": "p", "response": "good", "baseline": "bad"}]


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        ('{"reason": "ok", "score": 10}', 1),
        ("Fair. Rating: [[4]]", 1 / 3),
        ("[[85]]", None),
        ("Rather good.", None),
    ],
)
def test_a_rating_is_mapped_to_0_to_1_or_is_no_score(server, reply, expected):
    server.script(reply)
    assert values(judged(server, {"type": "rating", "scale": [1, 10]}).score(rows(1))) == [
        pytest.approx(expected)
    ]


def test_a_pair_is_judged_in_both_orders(server):
    server.answer = lambda call: "[[A]]" if call.fenced("response")[0] == "good" else '{"winner": "B"}'
    assert values(judged(server, "pairwise").score(PAIR)) == [1]
    assert sorted(call.fenced("response") for call in server.calls) == [["bad", "good"], ["good", "bad"]]


def test_a_judge_that_always_picks_the_first_gives_a_draw(server):
    server.script("[[A]]")
    (score,) = judged(server, "pairwise").score(PAIR)
    assert score.parts == {"pairwise": 0.5, "pairwise.shown_first": 1, "pairwise.shown_second": 0}


def test_one_order_alone_is_no_score(server):
    server.answer = lambda call: "[[A]]" if call.fenced("response")[0] == "good" else "Hard to say."
    assert values(judged(server, "pairwise").score(PAIR)) == [None]
