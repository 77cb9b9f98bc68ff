"""What the text checks share: the part of a response that they read, and its reference answers."""

import re
from abc import abstractmethod
from numbers import Number
from typing import Annotated

from pydantic import StringConstraints

from rewardkit.core.columns import as_structure, find_column, is_blank
from rewardkit.core.errors import InputError, excerpt
from rewardkit.core.sample import Sample
from rewardkit.core.score import Score
from rewardkit.core.signal import Verifier

MAX_CHARACTERS = 1_000_000

TagName = Annotated[str, StringConstraints(pattern=r"^[^\s<>/]+$")]
_THINK_TAG = re.compile(r"<(/?)think(?:ing)?>", re.IGNORECASE)


class TextCheck(Verifier):
    """Scores 0 for a response that is empty or over the limit, which would otherwise pass many checks."""

    within: TagName | None = None
    """Read only what this tag holds, as in `<answer>…</answer>`. Without exactly one, the score is 0."""
    skip_thinking: bool = False
    """Leave out what is inside `<think>`."""

    @abstractmethod
    def measure_text(self, text: str, sample: Sample) -> float | Score: ...

    def measure(self, sample: Sample) -> float | Score:
        text = sample.text
        if len(text) > MAX_CHARACTERS:
            return zero(f"the response is longer than {MAX_CHARACTERS:,} characters")
        if self.skip_thinking:
            text = without_thinking(text)
        if self.within:
            opening, closing = f"<{self.within}>", f"</{self.within}>"
            if text.count(opening) != 1 or text.count(closing) != 1:
                return zero(f"there is not exactly one {opening} block")
            text = text.partition(closing)[0].partition(opening)[2]
        return self.measure_text(text.strip(), sample) if text.strip() else zero("there is no text to read")


def zero(reason: str) -> Score:
    return Score(0.0, details={"reason": reason})


def without_thinking(text: str) -> str:
    """Unlike a judge's reply, a policy's is given no benefit of the doubt: a quoted tag is still a tag."""
    kept: list[str] = []
    start, thinking = 0, False
    for tag in _THINK_TAG.finditer(text):
        if not thinking:  # a lone closing tag means that the chat template opened the block
            if tag[1]:
                kept.clear()
            else:
                kept.append(text[start : tag.start()])
        start, thinking = tag.end(), not tag[1]
    return "\n".join(kept if thinking else [*kept, text[start:]])


def references(sample: Sample, column: str) -> list[str]:
    """A row's accepted answers. verl keeps them in `ground_truth`, which stands in for `answer`."""
    if column == "answer" and sample.get(column) is None and find_column(sample.fields, "ground_truth"):
        column = "ground_truth"
    value = sample.need(column)
    listed = as_structure(value)
    if isinstance(value, str) and not (
        isinstance(listed, list) and listed and all(isinstance(item, str) for item in listed)
    ):
        return [value]  # "[1, 2]" is an answer, not two
    items = listed if isinstance(listed, list | tuple) else [listed]
    if not items or any(is_blank(item) or not isinstance(item, str | Number) for item in items):
        raise InputError(f"column {column!r} must be text, a number or a list of them, not {excerpt(value)}")
    # One empty cell turns a data frame's whole numbers into floats.
    return [str(item).removesuffix(".0") if isinstance(item, float) else str(item) for item in items]
