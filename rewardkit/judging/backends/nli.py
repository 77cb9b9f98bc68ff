"""`nli:` is an entailment model: it says how likely a response makes a criterion true."""

from collections.abc import Sequence
from typing import Any

from rewardkit.core.errors import InputError
from rewardkit.judging.backends import evidence
from rewardkit.judging.backends.local import Outcome, batches_by
from rewardkit.judging.backends.torch_models import Loaded, TorchBackend
from rewardkit.judging.requests import Reply, Request, Tokens


class NliBackend(TorchBackend):
    """An entailment model in this process."""

    tasks = ("entail",)
    auto_class = "AutoModelForSequenceClassification"

    def identity(self) -> Any:
        return [super().identity(), evidence.METHOD]

    def batches(self, requests: Sequence[Request]) -> list[list[int]]:
        return batches_by(requests, self.options.batch_size)

    def run(self, model: Loaded, requests: Sequence[Request]) -> list[Outcome]:
        import torch

        labels = model.model.config.id2label
        entailed = next((n for n, label in labels.items() if label.lower().startswith("entail")), None)
        if entailed is None:
            raise InputError(f"{self.spec.model} is not an entailment model: no label is called `entailment`")
        pairs = [(request.messages[0]["content"], request.messages[1]["content"]) for request in requests]
        inputs = model.tokenizer(
            [evidence.passage(text, criterion) for text, criterion in pairs],
            [evidence.as_claim(criterion) for _, criterion in pairs],
            padding=True,
            truncation=True,
            max_length=model.context,
            split_special_tokens=True,
            return_tensors="pt",
        ).to(model.model.device)
        with torch.inference_mode():
            chances = model.model(**inputs).logits.float().softmax(-1)[:, entailed].tolist()
        lengths = inputs["attention_mask"].sum(-1).tolist()
        return [
            Reply(values=(1 - chance if evidence.is_negated(criterion) else chance,), tokens=Tokens(length))
            for (_, criterion), chance, length in zip(pairs, chances, lengths, strict=True)
        ]
