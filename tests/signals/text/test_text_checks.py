import pickle

import pytest

import rewardkit as rk
from rewardkit.core.errors import InputError
from rewardkit.signals.text import patterns
from rewardkit.signals.text.words import words


def score(spec, response, **columns):
    reward = pickle.loads(pickle.dumps(rk.load(spec)))
    return reward.score([{"response": response, **columns}])[0]


@pytest.mark.parametrize(
    ("response", "answer", "expected"),
    [
        (" Paris. ", "paris", 1),
        ("Paris, France", "Paris", 0),
        ("STRASSE", "Straße", 1),
        ("cafe\u0301", "café", 1),
        ("cafe", "café", 0),
        ("القَاهِرَة", "القاهرة", 1),
        ("北京。", "北京", 1),
        ("दिल", "दाल", 0),
        ("-5", "5", 0),
        (".5", "5", 0),
        ("1.5", "15", 0),
        ("1,000", 1000, 1),
        ("7", 7.0, 1),
        ("C", "C++", 0),
        ("C", "C#", 0),
        ("?", "!", 0),
        ("👍", "👎", 0),
        ("NYC", ["New York", "NYC"], 1),
        ("NYC", '["New York", "NYC"]', 1),
        ("1", "[1, 2]", 0),
        ("<think>Rome</think>Paris", "Paris", 1),
        ("<think>Paris", "Paris", 0),
    ],
)
def test_exact_match(response, answer, expected):
    assert score("exact_match", response, answer=answer).value == expected


def test_exact_match_options():
    assert score({"type": "exact_match", "strict": True}, "paris", answer="Paris").value == 0
    squad = {"type": "exact_match", "ignore": ["a", "an", "the"], "reference": "gold"}
    assert score(squad, "The Nile", gold="Nile").value == 1
    assert score(squad, "the", gold="A").value == 0
    tagged = {"type": "exact_match", "within": "answer"}
    assert score(tagged, "So <answer>Paris</answer>", answer="Paris").value == 1
    assert score(tagged, "<answer>Paris</answer><answer>Rome</answer>", answer="Paris").value == 0
    assert score(tagged, "</answer><answer>Paris", answer="Paris").value == 0


@pytest.mark.parametrize(
    ("response", "answer", "expected"),
    [
        ("big red dog", "red dog", 0.8),
        ("dog dog dog dog", "red dog", 1 / 3),
        ("北京大学", "北京", 2 / 3),
        ("cat", ["dog", "black cat"], 2 / 3),
        ("", "dog", 0),
    ],
)
def test_token_f1(response, answer, expected):
    assert score("token_f1", response, answer=answer).value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"pattern": r"\d{3}"}, 1),
        ({"pattern": r"\d{3}", "mode": "full"}, 0),
        ({"pattern": r"\d{3}", "mode": "absent"}, 0),
        ({"pattern": r"code \d+", "mode": "full", "ignore_case": True}, 1),
        ({"pattern": r"\p{Arabic}", "mode": "absent"}, 1),
    ],
)
def test_regex(options, expected):
    assert score({"type": "regex", **options}, "Code 404\n").value == expected


@pytest.mark.parametrize(
    ("spec", "response"),
    [
        ({"type": "regex", "pattern": "^(a|aa)+$"}, "a" * 80 + "!"),
        ({"type": "json_schema", "schema": {"pattern": "^(a|aa)+$"}}, '"' + "a" * 80 + '!"'),
    ],
)
def test_a_pattern_that_runs_away_is_unscored(spec, response, monkeypatch):
    monkeypatch.setattr(patterns, "_SECONDS", 0.05)
    found = score(spec, response)
    assert found.value is None
    assert "simplify" in found.error


@pytest.mark.parametrize(
    ("response", "options", "expected"),
    [
        ("<think>a</think>\n<answer>b</answer>\n", {}, 1),
        ("<answer>b</answer><think>a</think>", {}, 0),
        ("<think>a<answer>b</answer></think>", {}, 0),
        ("<think>a<answer></think>b</answer>", {"allow_outside": True}, 0),
        ("<think> </think><answer>b</answer>", {}, 0),
        ("<think>a</think><answer>b</answer><answer>c</answer>", {}, 0),
        ("<think>a</think>so<answer>b</answer>", {}, 0),
        ("<think>a</think>so<answer>b</answer>", {"allow_outside": True}, 1),
        ("a</think><answer>b</answer>", {}, 0),
        ("a</think><answer>b</answer>", {"prefilled": True}, 1),
        ("<جواب>نعم</جواب>", {"tags": ["جواب"]}, 1),
    ],
)
def test_tag_format(response, options, expected):
    assert score({"type": "tag_format", **options}, response).value == expected


PERSON = {
    "type": "object",
    "required": ["age"],
    "properties": {"age": {"type": "number"}, "tags": {"uniqueItems": True}, "id": {"pattern": "^a"}},
}


@pytest.mark.parametrize(
    ("response", "expected"),
    [
        ('{"age": 3}', 1),
        ('<think>{}</think>```json\n{"age": 3}\n```', 1),
        ('Here: {"age": 3}', 0),
        ('{"age": "3"}', 0),
        ('{"age": NaN}', 0),
        ("{}", 0),
        ('{"age": 3, "id": "b"}', 0),
        ('{"age": 3, "id": "ab", "tags": [1, true, [1], {"a": 1}]}', 1),
        ('{"age": 3, "tags": [{"a": 1}, {"a": 1.0}]}', 0),
        ("[" * 5_000 + "]" * 5_000, 0),
    ],
    ids=range(10),
)
def test_json_schema(response, expected):
    assert score({"type": "json_schema", "schema": PERSON}, response).value == expected


def test_json_schema_from_a_column_or_none():
    spec = {"type": "json_schema", "schema_column": "shape"}
    assert score(spec, "[1]", shape='{"type": "array"}').value == 1
    assert score(spec, "[1]", shape={"type": "object"}).value == 0
    assert [score("json_schema", text).value for text in ("[1]", "1", "no")] == [1, 0, 0]
    with pytest.raises(InputError, match="row 1: not a JSON schema"):
        score(spec, "[1]", shape={"type": "list"})


def test_json_schema_fetches_nothing(server):
    found = score({"type": "json_schema", "schema": {"$ref": f"{server.url}/schema"}}, "{}")
    assert found.value is None
    assert "does not hold" in found.error


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("It's a well-known fact — 3.14!", 5),
        ("one_two_three,four", 4),
        ("a-b-c-d-e-f", 3),
        ("قِفَا نَبْكِ مِنْ ذِكْرَى", 4),
        ("नमस्ते दुनिया", 2),
        ("我爱Python。", 3),
        ("안녕 하세요", 2),
    ],
)
def test_words_in_any_script(text, count):
    assert len(words(text)) == count


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"max_words": 5}, 1),
        ({"max_words": 4}, 0),
        ({"max_words": 4, "tolerance": 1}, 0.75),
        ({"min_words": 10, "tolerance": 1}, 0.5),
        ({"max_words": 5, "max_chars": 8}, 0),
        ({"max_words": "budget"}, 1),
    ],
)
def test_length(options, expected):
    assert score({"type": "length", **options}, "a b c d e", budget="5").value == expected


def test_saying_nothing_does_not_meet_a_limit():
    assert score({"type": "length", "max_words": 5}, " ").value == 0


@pytest.mark.parametrize(("unit", "count"), [("words", 10), ("lines", 6), ("paragraphs", 3), ("items", 3)])
def test_count(unit, count):
    response = "**Three** fruits:\n\n1. apple\n   - red\n2) pear\n• fig\n \n\nThe end"
    found = [score({"type": "count", "unit": unit, "target": "n"}, response, n=n) for n in (count, count + 1)]
    assert [each.value for each in found] == [1, 0]


def test_repetition():
    assert score("repetition", "The quick brown fox jumps over the lazy dog.").value == 1
    assert score("repetition", "a b c a b c").value == 0.75
    for loop in ("I am sorry. ", "哈", "abc", "!", "لا "):
        assert score("repetition", loop * 300).value < 0.05


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"type": "length"}, "give a limit: min_words"),
        ({"type": "length", "min_words": 5, "max_words": 4}, "from 5 to 4 words"),
        ({"type": "length", "max_words": -1}, "max_words"),
        ({"type": "length", "max_words": "budget"}, "no column 'budget'"),
        ({"type": "count", "target": 3, "max": 4}, "not both"),
        ({"type": "regex", "pattern": "("}, "not a regular expression"),
        ({"type": "tag_format", "tags": ["a", "a"]}, "once"),
        ({"type": "json_schema", "schema": {"type": "list"}}, "not a JSON schema"),
        ({"type": "token_f1"}, "no column 'answer'"),
    ],
)
def test_bad_settings_are_input_errors(spec, message):
    with pytest.raises(InputError, match=message):
        score(spec, "text")
