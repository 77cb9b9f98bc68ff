"""`rm:` is a scalar reward model: a sequence classifier with one output."""

from collections.abc import Sequence
from typing import Any, ClassVar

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

        encoded = [_encode(model.tokenizer, request) for request in requests]
        refusals = [model.overflow(inputs["input_ids"]) for inputs in encoded]
        fitting = [inputs for inputs, refusal in zip(encoded, refusals, strict=True) if not refusal]
        # A score must not depend on its neighbours. It would in half precision, where kernels differ by
        # shape, and without a padding token, by which a decoder finds the end of each text.
        pad = model.model.config.get_text_config().pad_token_id
        together = fitting and pad is not None and model.model.dtype == torch.float32
        with torch.inference_mode():
            groups = [fitting] if together else [[inputs] for inputs in fitting]
            return merged(refusals, [reply for group in groups for reply in _score(model, group, pad or 0)])


def _encode(tokenizer: Any, request: Request) -> dict[str, list[int]]:
    if tokenizer.chat_template:
        tokens = chat_tokens(tokenizer, request.messages, for_reply=False)
        return {"input_ids": tokens, "attention_mask": [1] * len(tokens)}
    *earlier, last = (message["content"] for message in request.messages)
    return dict(tokenizer("\n\n".join(earlier), last, split_special_tokens=True, verbose=False))


def _score(loaded: Loaded, batch: list[dict[str, list[int]]], pad: int) -> list[Reply]:
    inputs = {
        name: padded([row[name] for row in batch], pad if name == "input_ids" else 0, loaded.model.device)
        for name in batch[0]
    }
    values = loaded.model(**inputs).logits[:, 0].float().tolist()
    return [
        Reply(values=(value,), tokens=Tokens(len(row["input_ids"])))
        for value, row in zip(values, batch, strict=True)
    ]
