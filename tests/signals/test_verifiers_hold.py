"""What every verifiable signal promises, whatever the text."""

import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

import rewardkit as rk
from rewardkit.signals.math import final

SPECS = [
    {"type": "meter"},
    {"type": "meter", "diacritics": True},
    {"type": "count_adherence"},
    {"type": "repeat_soft"},
    {"type": "hard_gate"},
    *({"type": name, "upstream": True} for name in ("meter", "count_adherence", "repeat_soft", "hard_gate")),
    {"type": "math"},
    {"type": "exact_match"},
    {"type": "token_f1"},
    {"type": "regex", "pattern": r"\d\s\w"},
    {"type": "tag_format"},
    {"type": "json_schema", "schema": {"type": "array", "uniqueItems": True}},
    {"type": "length", "max_words": 5, "tolerance": 2},
    {"type": "count", "unit": "items", "target": 2, "tolerance": 1},
    {"type": "count", "unit": "paragraphs", "min": 2},
    {"type": "repetition"},
]
COLUMNS = {"base_meter": "tawil", "requested_bayts": 2, "answer": "42"}
PIECES = [
    *"\n\n  #*|{}[]()$\\.,=-\tَّـﷺ\ud800\0",
    *["قفا نبك من ذكرى", "حبيب ومنزل", "42", "1/0", "1e999", r"\boxed{", "<think>", "</think>", "#### "],
    *["answer is ", " or ", "not ", "wait "],
]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(st.characters(), max_size=6), max_size=30).map("".join)
ALL = {"signals": {f"s{number}": spec for number, spec in enumerate(SPECS)}, "formula": "s0"}


def assert_in_range(score):
    assert score.error is None
    assert all(0 <= value <= 1 for value in score.parts.values())


@given(st.lists(TEXTS | st.text(), min_size=1, max_size=4))
def test_any_text_gets_a_value_in_range(texts):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(final, "equivalent", lambda *_: False)  # sympy on noise is slow, and gives only a bool
        for score in rk.load(ALL).score([{"response": text, **COLUMNS} for text in texts]):
            assert_in_range(score)


@pytest.mark.parametrize("unit", ["قفا نبك من ذكرى حبيب\n", r"\boxed{", "\u0301\u0316"], ids=range(3))
def test_a_megabyte_of_one_thing_is_scored(unit):
    (score,) = rk.load(ALL).score([{"response": unit * (1_000_000 // len(unit.encode())), **COLUMNS}])
    assert_in_range(score)
    assert score.parts["s0"] == score.parts["s9"] == 0


def test_importing_them_loads_nothing_heavy():
    names = sorted({spec["type"] for spec in SPECS})
    program = (
        f"import sys; from rewardkit.signals import SIGNALS; [SIGNALS.get(name) for name in {names}];"
        "print(*{'numpy', 'scipy', 'sympy', 'jsonschema'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == ""
