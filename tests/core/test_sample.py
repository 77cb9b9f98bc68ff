import pytest

from rewardkit import InputError, Sample
from rewardkit.core.columns import as_number

CHAT = [
    {"role": "user", "content": "Hi"},
    {"role": "assistant", "content": [{"type": "text", "text": "Hello"}]},
]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": "Hi", "response": "Hello"},
        {" Prompt": "Hi", "RESPONSE ": "Hello"},
        {"question": "Hi", "completion": "Hello"},
        {"prompt": CHAT[:1], "output": CHAT[1:]},
        {"messages": CHAT},
        {"messages": CHAT[:1], "response": "Hello"},
        {"solution_str": "Hello", "extra_info": '{"prompt": "Hi"}'},
    ],
)
def test_the_usual_shapes_of_a_row_agree(row):
    sample = Sample.from_row(row)
    assert (sample.prompt_text, sample.text) == ("Hi", "Hello")


def test_the_answer_of_an_episode_is_its_last_assistant_turn():
    turns = [
        {"role": role, "content": text}
        for role, text in [("assistant", "a"), ("tool", "b"), ("assistant", "c")]
    ]
    assert Sample.from_row({"response": turns}).text == "c"


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"prompt": "Hi", "reply": "x"}, "line 3: no 'response' column.*prompt, reply"),
        ({"completion": "a", "output": "b"}, "could both be the response"),
        ({"response": ["a", "b"]}, "must be text or a list"),
    ],
)
def test_an_unclear_row_is_refused(row, message):
    with pytest.raises(InputError, match=message):
        Sample.from_row(row, "line 3")


@pytest.mark.parametrize(
    ("cell", "number"), [(" 3 ", 3), ("0,5", 0.5), ("0,125", 0.125), ("1e-3", 0.001), (2, 2)]
)
def test_numbers_typed_as_text(cell, number):
    assert as_number(cell) == number


@pytest.mark.parametrize("cell", ["1,234", "nan", "two", True, float("inf"), "1e999", 10**400, None])
def test_doubtful_numbers_are_refused(cell):
    with pytest.raises(InputError):
        as_number(cell)


def test_alpacas_input_is_part_of_the_prompt():
    row = {"instruction": "Explain the fault.", "input": "It is dark.", "output": "A fuse."}
    assert Sample.from_row(row).prompt == "Explain the fault.\n\nIt is dark."
    assert Sample.from_row(row | {"input": ""}).prompt == "Explain the fault."
