"""`rm:` is a scalar reward model: a sequence classifier with one output."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from rewardkit.core.chat import Message
from rewardkit.core.errors import InputError
from rewardkit.judging.backends.local import Outcome, batches_by, merged
from rewardkit.judging.backends.torch_models import Loaded, TorchBackend, chat_tokens, padded
from rewardkit.judging.requests import Reply, Request, Tokens


class RewardModelBackend(TorchBackend):
    """A scalar reward model in this process."""

    tasks = ("reward",)
    auto_class = "AutoModelForSequenceClassification"
    head_arguments: ClassVar[dict[str, Any]] = {"num_labels": 1}

    def load(self) -> Loaded:
        loaded = super().load()
        if (outputs := loaded.model.config.num_labels) != 1:
            raise InputError(f"{self.spec.model} is not a scalar reward model: it has {outputs} outputs")
        return loaded

    def batches(self, requests: Sequence[Request]) -> list[list[int]]:
        return batches_by(requests, self.options.batch_size)

    def run(self, model: Loaded, requests: Sequence[Request]) -> list[Outcome]:
        import torch

        encoded = [encode(model.tokenizer, request.messages) for request in requests]
        refusals = [model.overflow(inputs["input_ids"]) for inputs in encoded]
        fitting = [inputs for inputs, refusal in zip(encoded, refusals, strict=True) if not refusal]
        # A score must not depend on its neighbours. It would in half precision, where kernels differ by
        # shape, and without a padding token, by which a decoder finds the end of each text.
        pad = model.model.config.get_text_config().pad_token_id
        together = fitting and pad is not None and model.model.dtype == torch.float32
        with torch.inference_mode():
            groups = [fitting] if together else [[inputs] for inputs in fitting]
            return merged(refusals, [reply for group in groups for reply in _score(model, group, pad or 0)])


def encode(tokenizer: Any, messages: list[Message]) -> dict[str, list[int]]:
    """The model's inputs. Training uses this too, so that a model is scored as it was trained."""
    if tokenizer.chat_template:
        tokens = chat_tokens(tokenizer, messages, for_reply=False)
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)}
    *earlier, last = (message["content"] for message in messages)
    return dict(tokenizer("\n\n".join(earlier), last, split_special_tokens=True, verbose=False))


def batched(rows: Sequence[Mapping[str, list[int]]], pad: int, device: Any = "cpu") -> dict[str, Any]:
    return {
        name: padded([row[name] for row in rows], pad if name == "input_ids" else 0, device)
        for name in rows[0]
    }


def _score(loaded: Loaded, batch: list[dict[str, list[int]]], pad: int) -> list[Reply]:
    values = loaded.model(**batched(batch, pad, loaded.model.device)).logits[:, 0].float().tolist()
    return [
        Reply(values=(value,), tokens=Tokens(len(row["input_ids"])))
        for value, row in zip(values, batch, strict=True)
    ]
