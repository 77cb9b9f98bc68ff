"""Finding the mathematical values in a text: boxes, LaTeX spans and bare expressions."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from rewardkit.signals.math.numbers import SCALE, read_number

_BOX_OR_BRACE = re.compile(r"(?P<box>\\(?:boxed|fbox|framebox)\s{0,3}\{)|\\[{}]|[{}]")
_ATOM = (
    r"(?:\\?[$€£¥₹](?=[\d.-])|\\(?!text|boxed|q?quad)[a-zA-Z]++|\\[,!%{}]|\d|(?<=\d)[eE](?=[+-]?\d)"
    r"|[.,:](?=\d)(?<![^\W\d].)|\{,\}|(?<![^\W\d_])(?<!['’])[a-zA-Z](?![^\W\d_]|['’])|[(){}\[\]^_%°π√∞])"
)
_JOIN = (
    r" ?(?:[-+/=×÷·±<>≤≥]|(?<!\*)\*(?!\*)|\\(?:times|cdot|div|pm)\b) ?-?"
    r"|(?<=\d) (?:(?:x|plus|minus|times) |(?=\d+/\d|\d{3}\b))"
)
_VALUE = re.compile(
    r"\$\$(?P<a>[^$\0]{1,400})\$\$|\\\((?P<b>[^\0]{1,400}?)\\\)|\\\[(?P<c>[^\0]{1,400}?)\\\]"
    # Two prices in a line are not a span: a span's closing sign follows no space and leads no digit.
    r"|(?<!\\)\$(?P<d>(?:\\\$|[^$\0\n]){1,400}?)(?<![ \\])\$(?!\d)"
    r"|(?P<e>[(\[]-?[\d.]++(?:, ?-?[\d.]++)++[)\]])"
    rf"|(?P<bare>(?:(?<![\w)])-|\b(?:minus|negative) (?=[$\d]))?(?<!\^)(?!\^)"
    rf"{_ATOM}++(?:(?:{_JOIN}){_ATOM}++)*+"
    rf"(?: (?:{SCALE}|percent|squared|cubed|factorial|hundred|dozen)\b)?)"
)
_SIGN = re.compile("^(?:minus|negative) ")
_IS_MATHS = re.compile(r"\d|\\[a-zA-Z]|[π∞]|\w[+^=]\w|\w [+=] \w")


@dataclass(frozen=True)
class Value:
    start: int
    stop: int
    text: str
    boxed: bool = False


def values_in(text: str) -> list[Value]:
    boxes = list(_boxes(text))
    pieces, done = [], 0
    for box in boxes:  # blanked out, so that nothing inside is found twice
        pieces += [text[done : box.start], "\0" * (box.stop - box.start)]
        done = box.stop
    return sorted([*boxes, *_unboxed("".join(pieces) + text[done:])], key=lambda value: value.start)


def _boxes(text: str) -> Iterator[Value]:
    """The innermost closed boxes. An empty one only echoes the instructions."""
    opened: list[re.Match[str]] = []
    done = 0
    for token in _BOX_OR_BRACE.finditer(text):
        if token["box"] or token[0] == "{":
            opened.append(token)
        elif token[0] == "}" and opened and (opening := opened.pop())["box"] and opening.start() >= done:
            done = token.end()
            if content := text[opening.end() : token.start()].strip():
                yield Value(opening.start(), done, _result(content), boxed=True)


def _unboxed(text: str) -> Iterator[Value]:
    for found in _VALUE.finditer(text):
        if not found["bare"]:
            yield Value(*found.span(), _result(found[found.lastgroup or 0].strip()))
        elif _IS_MATHS.search(found[0]):
            yield Value(*found.span(), _result(_balanced(_SIGN.sub("-", found[0].strip("_")))))


def _balanced(text: str) -> str:
    """Without the brackets of the sentence around it."""
    if text.count("(") != text.count(")"):
        text = text.lstrip("(") if text.count("(") > text.count(")") else text.rstrip(")")
    return text[1:-1] if re.fullmatch(r"\([^(),]*\)", text) else text


def _result(text: str) -> str:
    """Of a calculation such as `6 * 7 = 42`, what it comes to. An equation or a list stays whole."""
    working, equals, result = text.rpartition("=")
    working = re.sub(
        r"\\text\{[^{}]*\}|\\(?:times|cdot|div|d?frac|left|right)\b|(?<=\d) (?:x|plus|minus|times) ",
        "",
        working,
    )
    is_calculation = equals and not re.search(r"[a-zA-Z<>!]|,(?!\d{3})", re.sub(r"^\s*\w\s*=", "", working))
    return result.strip() if is_calculation and read_number(result) else text
