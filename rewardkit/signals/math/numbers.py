"""Plain numbers, which are compared exactly and need no algebra."""

import re
from dataclasses import dataclass
from fractions import Fraction

_SCALES = {"thousand": 10**3, "million": 10**6, "billion": 10**9, "trillion": 10**12}
SCALE = "|".join(_SCALES)

_TEXT = re.compile(r"\\(?:text|textbf|textrm|mathrm|mathbf|mbox)\s*\{([^{}]*)\}")
_DRESSING = re.compile(r"\\[$!]|[$€£¥₹]|\*\*|\\displaystyle|\^\{?\\circ\}?|°")
_SPACING = re.compile(r"\\[,;: ]|[~\s]")
_FRACTION = re.compile(r"^(-?)\\[dt]?frac\{(-?\d+)\}\{(\d+)\}")
_NUMBER = re.compile(
    r"(?P<digits>[+-]?(?:(?:\d+ )?\d+/\d+"
    r"|(?:[1-9]\d{0,2}(?:[, ]\d{3})+|\d+|(?=\.\d))(?:\.\d*)?(?:e[+-]?\d{1,3})?))"
    rf" *(?P<percent>\\?%|percent)?(?P<scale>{SCALE})?(?P<unit>(?: [a-z]{{2,}}){{0,3}})\.?",
    re.IGNORECASE,
)
# Words beside a number that are not its unit.
CHANGES_VALUE = re.compile(
    rf"(?<!\\)\b(?:or|and|not|no|is|wrong|plus|minus|times|squared|cubed|factorial|hundred|dozen|{SCALE}"
    r"|half|halves|thirds?|quarters?|(?:four|fif|six|seven|eigh|nin|ten)ths?)\b",
    re.IGNORECASE,
)
_PLACES = 6


@dataclass(frozen=True)
class Plain:
    value: Fraction
    is_percent: bool
    is_ratio: bool


def read_number(text: str) -> Plain | None:
    """The number in text such as `\\$1,200.50`, `3/4`, `15%` or `12 \\text{ apples}`, else None."""
    text = _DRESSING.sub("", _TEXT.sub(r" \1", text)).replace("{,}", ",")
    text = _FRACTION.sub(r"\1\2/\3", " ".join(_SPACING.sub(" ", text).split())).replace("- ", "-")
    if not (found := _NUMBER.fullmatch(text)) or _is_not_unit(found["unit"]):
        return None
    try:
        value = _value(found["digits"])
    except (ValueError, ZeroDivisionError):
        return None
    return Plain(value * _SCALES.get((found["scale"] or "").lower(), 1), bool(found["percent"]), "/" in text)


def _is_not_unit(words: str) -> bool:
    return bool(
        CHANGES_VALUE.search(words) or {"pi", "sqrt", "sin", "cos", "tan", "log", "ln"} & {*words.split()}
    )


def _value(digits: str) -> Fraction:
    if "/" in digits and " " in digits:  # a mixed number
        whole, part = map(Fraction, digits.split())
        return whole - part if digits.startswith("-") else whole + part
    return Fraction(re.sub("[, ]", "", digits))


def same_number(a: Plain, b: Plain) -> bool:
    """As math-verify has it, 50% is both 50 and 0.5, and a fraction is its decimal to six places."""
    pairs = [(a.value, b.value)]
    if a.is_percent != b.is_percent:
        pairs.append((a.value / 100, b.value) if a.is_percent else (a.value, b.value / 100))
    return any(x == y or (a.is_ratio != b.is_ratio and _rounds_alike(x, y)) for x, y in pairs)


def _rounds_alike(x: Fraction, y: Fraction) -> bool:
    return round(x, _PLACES) == round(y, _PLACES) and abs(x - y) <= abs(x) / 10**4
