"""Loading and feeding transformers models, for `hf:`, `nli:` and `rm:`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

from pydantic import PositiveInt

from rewardkit.core.chat import Message
from rewardkit.core.errors import InputError, require_extra
from rewardkit.core.signal import Settings
from rewardkit.data.config import validate
from rewardkit.judging.backends.checkpoints import Checkpoint
from rewardkit.judging.backends.local import LocalBackend
from rewardkit.judging.cache import Cache
from rewardkit.judging.requests import ContextOverflow
from rewardkit.judging.specs import ModelSpec


class TorchOptions(Settings):
    device: str | None = None
    """By default every visible GPU, or else the CPU."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """By default the checkpoint's on a GPU, and float32 on a CPU."""
    batch_size: PositiveInt = 16
    trust_remote_code: bool = False


@dataclass(eq=False)
class Loaded:
    model: Any
    tokenizer: Any

    @property
    def context(self) -> int:
        config = self.model.config.get_text_config()
        positions = getattr(config, "max_position_embeddings", None) or getattr(config, "n_positions", None)
        if positions and self.model.can_generate():
            return int(positions)
        return int(min(positions or 10**9, self.tokenizer.model_max_length))

    def overflow(self, tokens: Sequence[int], room: int = 0) -> ContextOverflow | None:
        if len(tokens) + room <= self.context:
            return None
        return ContextOverflow(f"{len(tokens):,} tokens, and the model holds {self.context:,}")


class TorchBackend(LocalBackend):
    auto_class: ClassVar[str]
    head_arguments: ClassVar[dict[str, Any]] = {}
    """For the base model of an adapter that brings its own head."""

    def __init__(self, spec: ModelSpec, cache: Cache) -> None:
        super().__init__(spec, cache)
        self.options = validate(TorchOptions, spec.options, f"{spec.model}: options")

    def check(self) -> None:
        require_extra("local", f"the model {self.spec.model}", "torch", "transformers", "accelerate")

    def identity(self) -> Any:
        return [self.spec.backend, self.checkpoint, self.options.model_dump(exclude={"batch_size"})]

    def load(self) -> Loaded:
        import torch
        import transformers

        adapter = self.checkpoint if self.checkpoint.base else None
        whole = self.checkpoint.base or self.checkpoint
        device = self.options.device or ("auto" if torch.cuda.is_available() else "cpu")
        with quiet_loading():
            model, report = getattr(transformers, self.auto_class).from_pretrained(
                whole.source,
                **whole.location(),
                **(self.head_arguments if adapter else {}),
                dtype=self.options.dtype or ("float32" if device == "cpu" else "auto"),
                device_map=device,
                trust_remote_code=self.options.trust_remote_code,
                output_loading_info=True,
            )
            if adapter:
                require_extra("local", "a PEFT adapter", "peft")
                from peft import PeftModel

                model = PeftModel.from_pretrained(model, adapter.folder()).merge_and_unload()
            elif missing := sorted(report["missing_keys"]):
                # transformers would fill them at random, and the scores would be noise.
                raise InputError(f"{self.spec.model} is the wrong kind of model: it lacks {missing[0]}")
            return Loaded(model.eval(), self._tokenizer())

    def _tokenizer(self) -> Any:
        """A subfolder or an adapter often leaves the tokenizer to its repository or base model."""
        from transformers import AutoTokenizer

        own = self.checkpoint
        places: list[Checkpoint | None] = [own, own.base, replace(own, subfolder="")]
        for place in filter(None, places):
            try:
                tokenizer = AutoTokenizer.from_pretrained(
                    place.source, **place.location(), trust_remote_code=self.options.trust_remote_code
                )
            except (OSError, ValueError, TypeError):
                continue
            if len(tokenizer) > len(tokenizer.all_special_tokens) + 2:  # without files it comes out empty
                return tokenizer
        raise InputError(f"{self.spec.model} has no tokenizer that can be loaded")


def chat_tokens(tokenizer: Any, messages: list[Message], *, for_reply: bool = True) -> list[int]:
    """The chat as the model was trained to see it, with thinking off."""
    from jinja2 import TemplateError

    if not tokenizer.chat_template:
        text = "\n\n".join(message["content"] for message in messages) + "\n\n" * for_reply
        return list(tokenizer(text, verbose=False)["input_ids"])
    settings = {"tokenize": False, "add_generation_prompt": for_reply, "enable_thinking": False}
    try:
        text = tokenizer.apply_chat_template(messages, **settings)
    except TemplateError:
        if messages[0]["role"] != "system":
            raise
        system, first, *rest = messages  # some templates have no system role
        joined = first | {"content": f"{system['content']}\n\n{first['content']}"}
        text = tokenizer.apply_chat_template([joined, *rest], **settings)
    return list(tokenizer(text, add_special_tokens=False, verbose=False)["input_ids"])


def choice_tokens(tokenizer: Any, choices: Sequence[str]) -> list[int]:
    """The token that begins each choice, past any that they all share, such as a lone space."""
    encoded = [tokenizer.encode(choice, add_special_tokens=False) for choice in choices]
    for tokens in zip(*encoded, strict=False):
        if len(set(tokens)) == len(choices):
            return list(tokens)
        if len(set(tokens)) > 1:
            break
    raise InputError(f"this model's first token cannot tell {', '.join(choices)} apart")


def padded(rows: Sequence[Sequence[int]], filler: int, device: Any, *, left: bool = False) -> Any:
    import torch

    width = max(map(len, rows))
    filled = [
        [*[filler] * (width - len(row)), *row] if left else [*row, *[filler] * (width - len(row))]
        for row in rows
    ]
    return torch.tensor(filled, device=device)


@contextmanager
def quiet_loading() -> Iterator[None]:
    """Loading draws a bar of its own over ours. The host program's setting is put back."""
    from transformers.utils import logging

    was_on = logging.is_progress_bar_enabled()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        if was_on:
            logging.enable_progress_bar()
