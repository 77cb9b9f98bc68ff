"""One prompt and response, with the other columns of its row."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from rewardkit.core.chat import Content, as_content, final_text, transcript
from rewardkit.core.columns import as_number, as_structure, cell, find_column, is_blank
from rewardkit.core.errors import InputError

_RESPONSE_ALIASES = ("completion", "output", "response_str", "solution_str")
_PROMPT_NAMES = ("prompt", "question", "instruction", "input")


@dataclass(slots=True)
class Sample:
    """What a reward scores. Signals read `fields` by name, through `get`, `need` and `number`."""

    prompt: Content = ""
    response: Content = ""
    id: Any = None
    group: Any = None
    fields: Mapping[str, Any] = field(default_factory=dict)
    source: str = ""
    """Where the row came from, for messages: `"rows.jsonl, line 3"`."""
    answered: bool = True
    """False if the row had no response at all, as against an empty one."""

    @classmethod
    def from_row(cls, row: Mapping[str, Any], source: str = "", *, answered: bool = True) -> "Sample":
        """Read a row. With `answered=False` it may be a prompt that has no response yet."""
        try:
            fields = _with_verl_fields(row)
            prompt, response = _exchange(fields, answered)
        except InputError as error:
            raise InputError(f"{source}: {error}" if source else str(error)) from None
        name, group = cell(fields, "id"), cell(fields, "group")
        return cls(prompt, response or "", name, group, fields, source, response is not None)

    @property
    def text(self) -> str:
        """The response as text; of several turns, the last assistant turn."""
        return final_text(self.response)

    @property
    def prompt_text(self) -> str:
        return transcript(self.prompt)

    def get(self, column: str, default: Any = None) -> Any:
        """A column's value; `default` when it is absent or blank."""
        value = cell(self.fields, column)
        return default if is_blank(value) else value

    def need(self, column: str) -> Any:
        value = self.get(column)
        if value is not None:
            return value
        if find_column(self.fields, column):
            raise InputError(f"column {column!r} is empty")
        raise InputError(f"no column {column!r} ({_columns(self.fields)})")

    def number(self, column: str) -> float:
        value = self.need(column)
        try:
            return as_number(value)
        except InputError as error:
            raise InputError(f"column {column!r}: {error}") from None


def _with_verl_fields(row: Mapping[str, Any]) -> Mapping[str, Any]:
    """verl rows nest their columns; lift them, so that the same spec reads either shape."""
    if "extra_info" not in row and "reward_model" not in row:
        return row
    lifted: dict[str, Any] = {}
    reward_model, extra = as_structure(row.get("reward_model")), as_structure(row.get("extra_info"))
    if isinstance(reward_model, Mapping) and "ground_truth" in reward_model:
        lifted["ground_truth"] = reward_model["ground_truth"]
    if isinstance(extra, Mapping):
        lifted.update(extra)
    elif not is_blank(extra):
        raise InputError("column 'extra_info' must be a mapping or a JSON object")
    return lifted | {key: value for key, value in row.items() if key not in lifted or not is_blank(value)}


def _exchange(row: Mapping[str, Any], answered: bool) -> tuple[Content, Content | None]:
    prompt_key = next(filter(None, (find_column(row, name) for name in _PROMPT_NAMES)), None)
    response_key = find_column(row, "response") or _response_alias(row)
    chat_key = None if prompt_key and response_key else find_column(row, "messages")
    chat = _content(chat_key, as_structure(row[chat_key])) if chat_key else ""
    prompt = _content(prompt_key, row[prompt_key]) if prompt_key else chat
    if prompt_key and prompt_key == find_column(row, "instruction") and isinstance(prompt, str):
        material = cell(row, "input")  # Alpaca's layout: the instruction is about the input
        prompt = prompt if is_blank(material) else f"{prompt}\n\n{transcript(_content('input', material))}"
    if response_key:
        return prompt, _content(response_key, row[response_key])
    if isinstance(chat, list) and chat and chat[-1]["role"] == "assistant":
        return chat[:-1], chat[-1:]
    if answered:
        raise InputError(
            f"no 'response' column, nor 'messages' that end with an answer ({_columns(row)}); "
            "rename one, or give --column response=NAME"
        )
    return prompt, None


def _response_alias(row: Mapping[str, Any]) -> str | None:
    found = [key for name in _RESPONSE_ALIASES if (key := find_column(row, name))]
    if len(found) > 1:
        raise InputError(f"{found[0]!r} and {found[1]!r} could both be the response; name one 'response'")
    return found[0] if found else None


def _content(column: str, value: Any) -> Content:
    try:
        return as_content(value)
    except InputError as error:
        raise InputError(f"column {column!r} {error}") from None


def _columns(row: Mapping[str, Any]) -> str:
    return "the row has: " + (", ".join(str(key)[:40] for key in list(row)[:20]) or "nothing")
