import pytest
from hypothesis import given
from hypothesis import strategies as st

from rewardkit.core.errors import InputError, Unscorable
from rewardkit.core.formula import Formula

UNKNOWN = (0.0, 1.0)


def points(**values):
    return {name: (value, value) for name, value in values.items()}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a * (0.8 + 0.2 * b)", 0.425),
        ("-a + 2 ** b / 4", -0.5 + 2**0.25 / 4),
        ("max(0, b - a) + min(a, b, 1)", 0.25),
        ("clip(4 * a, 0, 1) + abs(b - a) + sqrt(b)", 1.75),
        ("a if a > b else b", 0.5),
        ("(a >= 0.5) + (a <= b) + (a == 0.5) + (a != b) + (a < b)", 3),
        ("1 / (a - 0.5) if a != 0.5 else 7", 7),
    ],
)
def test_arithmetic(text, expected):
    assert Formula(text).value(points(a=0.5, b=0.25)) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.real",
        "a[0]",
        "'text'",
        "lambda: 1",
        "a % 2",
        "0 < a < 1",
        "min(a)",
        "a +",
        "",
        "1e999",
        "-" * 150 + "a",
        "a+" * 1500 + "a",
        "(" * 300 + "a" + ")" * 300,
        "9" * 400,
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError):
        Formula(text)


@pytest.mark.parametrize(
    "text",
    [
        "gate * judge",
        "(judge + 0.2) * gate",
        "min(gate, judge)",
        "judge if gate else 0",
        "sqrt(gate * judge)",
        "0.6 * gate * judge + 0.4 * judge * gate",
        "max(0, judge - (1 - gate))",
        "(gate > 0.5) * judge",
    ],
)
def test_a_closed_gate_decides_the_value_without_the_judge(text):
    closed, opened = (points(gate=gate) | {"judge": UNKNOWN} for gate in (0.0, 1.0))
    assert (Formula(text).value(closed), Formula(text).open_names(closed)) == (0, set())
    assert (Formula(text).value(opened), Formula(text).open_names(opened)) == (None, {"judge"})


def test_a_gate_spares_only_the_judges_behind_it():
    assert Formula("gate * a + b").open_names(points(gate=0.0) | {"a": UNKNOWN, "b": UNKNOWN}) == {"b"}


@pytest.mark.parametrize("text", ["1 / a", "sqrt(a - 1)", "9 ** 9 ** 9 + a"])
def test_undefined_arithmetic_is_no_number(text):
    with pytest.raises(Unscorable):
        Formula(text).value(points(a=0.0))


FORMULAS = st.recursive(
    st.sampled_from(["a", "b", "0", "1", "0.5"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(
            [
                "({} + {})",
                "({} - {})",
                "({} * {})",
                "min({}, {})",
                "max({}, {})",
                "({} >= {})",
                "({} == {})",
                "abs({})",
                "({} if {} else {})",
                "({} ** 2)",
                "({} / -2)",
            ]
        ),
        inner,
        inner,
        inner,
    ),
    max_leaves=12,
)
SHARES = st.sampled_from([0.0, 0.25, 0.5, 1.0])


@given(FORMULAS, SHARES, SHARES)
def test_skipping_a_signal_never_changes_the_value(text, a, b):
    formula, without_b = Formula(text), points(a=a) | {"b": UNKNOWN}
    assert formula.value(points(a=a, b=b)) == pytest.approx(float(eval(text, {"a": a, "b": b})))
    if "b" not in formula.open_names(without_b):
        assert formula.value(without_b) == formula.value(points(a=a, b=b))
