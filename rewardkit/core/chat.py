"""Prompts and responses are text or chat messages; this turns either into what a reader needs."""

import json
from collections.abc import Mapping
from numbers import Real
from typing import Any

from rewardkit.core.columns import is_blank
from rewardkit.core.errors import InputError, excerpt

Message = dict[str, Any]
Content = str | list[Message]


def as_content(value: Any) -> Content:
    """Check a prompt or response cell. A null cell is an empty text."""
    if isinstance(value, str):
        return value
    if is_blank(value):
        return ""
    if isinstance(value, Real):
        return str(value)
    if hasattr(value, "tolist"):
        value = value.tolist()
    messages = [value] if isinstance(value, Mapping) else value
    if isinstance(messages, list | tuple) and all(isinstance(m, Mapping) and "role" in m for m in messages):
        return [dict(message) for message in messages]
    raise InputError(f"must be text or a list of {{role, content}} messages, not {excerpt(value)}")


def message_text(message: Message) -> str:
    content = message.get("content")
    if isinstance(content, list):
        texts = (block.get("text") if isinstance(block, Mapping) else block for block in content)
        return "".join(text for text in texts if isinstance(text, str))
    return "" if content is None else str(content)


def final_text(content: Content) -> str:
    """The text itself, or the last assistant turn: in a multi-turn episode that is the answer."""
    if isinstance(content, str):
        return content
    return next((message_text(m) for m in reversed(content) if m["role"] == "assistant"), "")


def transcript(content: Content) -> str:
    """Every turn, labelled by role. A lone turn is just its text, so that chat and plain rows score alike."""
    if isinstance(content, str):
        return content
    turns = [_with_tool_calls(message) for message in content]
    if len(turns) == 1:
        return turns[0]
    return "\n\n".join(f"[{m['role']}]\n{turn}" for m, turn in zip(content, turns, strict=True))


def as_messages(content: Content, role: str) -> list[Message]:
    if isinstance(content, str):
        return [{"role": role, "content": content}]
    return [{"role": message["role"], "content": _with_tool_calls(message)} for message in content]


def _with_tool_calls(message: Message) -> str:
    text = message_text(message)
    if calls := message.get("tool_calls"):
        return f"{text}\n{json.dumps(calls, ensure_ascii=False, default=str)}".lstrip()
    return text
