"""From a stage's `args` to TRL's and PEFT's own config objects, with defaults that suit the device."""

import dataclasses
from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from pydantic import TypeAdapter, ValidationError

from rewardkit.core.errors import excerpt, unknown_name
from rewardkit.data.config import located

_SIMPLE_TYPES = (bool, int, float, bool | None, int | None, float | None)


def has_gpu() -> bool:
    import torch

    return bool(torch.accelerator.is_available())


def device_defaults() -> dict[str, Any]:
    """TRL's defaults are a GPU's. On a CPU, bfloat16 and recomputed activations only cost time."""
    if has_gpu():
        return {}
    return {"use_cpu": True, "bf16": False, "gradient_checkpointing": False, "dataloader_pin_memory": False}


def can_use_vllm() -> bool:
    return has_gpu() and find_spec("vllm") is not None


def build(
    kind: Any, given: Mapping[str, Any], defaults: Mapping[str, Any], raw: Any, keys: Sequence[str]
) -> Any:
    """The dataclass `kind` from the user's values at `keys` of the config `raw`, over `defaults`."""
    fields: dict[str, Any] = {field.name: field.type for field in dataclasses.fields(kind)}
    values = dict(defaults)
    if "activation_checkpointing" in fields and "gradient_checkpointing" in values:  # its newer name
        values["activation_checkpointing"] = values.pop("gradient_checkpointing")
    for name, value in given.items():
        if name not in fields:
            raise located(raw, [*keys, name], unknown_name(f"{kind.__name__} argument", name, fields))
        try:  # a dataclass would take the text "no" as true
            simple = fields[name] in _SIMPLE_TYPES
            values[name] = TypeAdapter(fields[name]).validate_python(value) if simple else _plain(value)
        except ValidationError as error:
            raise located(raw, [*keys, name], f"{error.errors()[0]['msg']}, not {excerpt(value)}") from None
    try:
        return kind(**values)
    except (ValueError, TypeError, ImportError) as error:
        raise located(raw, keys, " ".join(str(error).split())) from None


def _plain(value: Any) -> Any:
    """Checkpoints pickle the arguments, and must not come to depend on our classes."""
    return {key: _plain(item) for key, item in value.items()} if isinstance(value, Mapping) else value
