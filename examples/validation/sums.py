"""Signals for small sums. Each row has a `prompt` such as "What is 7 + 5?" and its `answer`."""

import re


def _numbers(text: str) -> list[str]:
    return re.findall(r"\d+(?:\.\d+)?", text)


def correct(prompt: str, response: str, answer: int | str) -> float:
    """The right number, and none but the question's beside it."""
    return float(set(_numbers(response)) - set(_numbers(prompt)) == {str(answer)})


def mentions(response: str, answer: int | str) -> float:
    """The right number anywhere, among any others."""
    return float(str(answer) in _numbers(response))


def shows_work(response: str) -> float:
    """Meant to reward an explanation. It counts words."""
    return min(1.0, len(response.split()) / 20)


def house_style(response: str) -> float:
    """Exactly `Answer: N`."""
    return float(bool(re.fullmatch(r"Answer: \d+\.?", response.strip())))
