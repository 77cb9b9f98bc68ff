"""How one student is built and trained, and the changes that the search tries."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from rewardkit.core.errors import InputError
from rewardkit.core.signal import Settings
from rewardkit.data.config import validate
from rewardkit.judging.backends.student.card import Experts

BYTES = "bytes"
FIRST_EXPERTS = range(4, 9)
_SHAPE = ("encoder", "hidden", "layers", "max_tokens")


class Recipe(Settings):
    encoder: str = "distilbert/distilbert-base-uncased"
    """A pretrained encoder's name or folder, or `bytes` for a new one over UTF-8 bytes."""
    hidden: int = Field(64, ge=8, multiple_of=8)
    """The width of a `bytes` encoder."""
    layers: PositiveInt | None = None
    """Keep only the first layers. A `bytes` encoder has 2 by default."""
    max_tokens: int = Field(256, ge=8)
    epochs: PositiveFloat = 2
    batch_size: PositiveInt = 16
    learning_rate: PositiveFloat = 5e-5
    optimizer: Literal["adamw", "adafactor", "sgd"] = "adamw"
    schedule: Literal["linear", "cosine", "constant"] = "linear"
    axis_weights: Literal["equal", "composite"] | dict[str, NonNegativeFloat] = "equal"
    """In the loss. An axis that a mapping leaves out weighs 1."""
    bf16: bool = False
    experts: Experts | None = None


class Caps(Settings):
    experts: int = Field(16, ge=2)
    top_k: PositiveInt = 4
    parameters: PositiveInt = 200_000_000


def changed(recipe: Recipe, change: Mapping[str, Any], *, sparse: bool) -> Recipe:
    """A sparse change names keys of `Experts`, whose `layers` are the sparse ones, or training settings."""
    if not sparse:
        if "experts" in change or recipe.experts:
            raise InputError("experts come only after a dense student has converged; list them under `moe`")
        return validate(Recipe, recipe.model_dump() | dict(change))
    own = {key: value for key, value in change.items() if key in Experts.model_fields}
    rest = {key: value for key, value in change.items() if key not in own}
    if fixed := [key for key in rest if key in (*_SHAPE, "experts")]:
        raise InputError(f"a mixture starts from the dense weights, so it cannot change `{fixed[0]}`")
    experts = (recipe.experts or Experts()).model_dump() | own
    return validate(Recipe, recipe.model_dump() | rest | {"experts": experts})


def check_caps(recipe: Recipe, caps: Caps) -> None:
    if experts := recipe.experts:
        if experts.num_experts > caps.experts:
            raise InputError(f"{experts.num_experts} experts pass the cap of {caps.experts}")
        if experts.top_k > caps.top_k:
            raise InputError(f"a top_k of {experts.top_k} passes the cap of {caps.top_k}")


def dense_changes(start: Recipe, depth: int) -> list[dict[str, Any]]:
    """One for each of schedule, depth, loss weights, batch size, optimiser and size."""
    pretrained = "google-bert/bert-base-uncased" if start.encoder == Recipe().encoder else None
    return [
        {"epochs": start.epochs * 2, "schedule": "cosine"},
        {"layers": depth * 2 if start.encoder == BYTES else max(1, depth * 2 // 3)},
        {"axis_weights": "composite"},
        {"batch_size": max(1, start.batch_size // 2)},
        {"optimizer": "adafactor"},
        *([{"hidden": start.hidden * 2}] if start.encoder == BYTES else []),
        *([{"encoder": pretrained, "layers": None}] if pretrained else []),
    ]


def sparse_changes(start: Recipe, depth: int) -> list[dict[str, Any]]:
    return [
        {"num_experts": 4, "capacity_factor": 2.0, "epochs": 1, "learning_rate": start.learning_rate / 2},
        {"routing_strategy": "noisy_top_k"},
        {"routing_strategy": "expert_choice"},
        {"num_experts": 8},
        {"capacity_factor": 1.0},
        *([{"layers": [-2, -1]}] if depth > 1 else []),
    ]


def described(change: Mapping[str, Any]) -> str:
    return ", ".join(f"{key} {value}" for key, value in change.items())
