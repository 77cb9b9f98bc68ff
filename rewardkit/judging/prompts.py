"""Building prompts in which users' text stays text."""

import hashlib
import re
from collections.abc import Mapping
from dataclasses import replace

from rewardkit.judging.requests import Request

_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_FENCED = re.compile(r"<(\w+-[0-9a-f]{12})>\n(.*?)\n</\1>", re.DOTALL)
# Servers tokenize these as control tokens even inside a message, which would let it end its turn.
_CONTROL_TOKEN = re.compile(
    r"<(?=[|｜][^\s<>]{1,40}>|/?s>|(?:start|end)_of_turn>|[be]os>|\w{1,20}\|>)|\[(?=/?INST\])"
)
_CUT_MARK = "\n[... text cut to fit the context ...]\n"


def fill(template: str, values: Mapping[str, str]) -> str:
    """Replace `{name}` in one pass, so that braces inside a value are never expanded."""
    return _PLACEHOLDER.sub(lambda match: values.get(match[1], match[0]), template)


def placeholders(template: str) -> list[str]:
    return _PLACEHOLDER.findall(template)


def fence(label: str, text: str) -> str:
    """Wrap text in a tag that it cannot close, because the tag holds the text's own hash.

    A random tag would do as much, but would defeat the cache.
    """
    if "<" in text or "INST]" in text:
        text = _CONTROL_TOKEN.sub("\\g<0>\u200b", text)
    tag = f"{label}-{hashlib.sha256(text.encode(errors='replace')).hexdigest()[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def shortened(request: Request) -> Request | None:
    """The request with the middle third of its longest text cut; None if little is left to cut."""
    spans = [
        (end - start, position, start, end)
        for position, message in enumerate(request.messages)
        if message["role"] != "system"
        for start, end in [m.span(2) for m in _FENCED.finditer(message["content"])]
        or [(0, len(message["content"]))]
    ]
    length, position, start, end = max(spans)
    if length < 200:
        return None
    messages, text = list(request.messages), request.messages[position]["content"]
    cut = text[: start + length // 3] + _CUT_MARK + text[end - length // 3 :]
    messages[position] = messages[position] | {"content": cut}
    return replace(request, messages=messages, shared=0)


def with_correction(request: Request, problem: str, attempt: int) -> Request:
    """Asked the very same thing, a judge at temperature 0 would give the very same reply."""
    last = request.messages[-1]
    note = f"\n\nAttempt {attempt}. The last reply was unusable: {problem}. Follow the reply format exactly."
    return replace(request, messages=[*request.messages[:-1], last | {"content": last["content"] + note}])
