"""`vllm:` is vLLM's engine in this process."""

import json
import math
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardkit.core.errors import require_extra
from rewardkit.judging.backends.local import LocalBackend, Outcome, batches_by, merged
from rewardkit.judging.backends.torch_models import chat_tokens, choice_tokens
from rewardkit.judging.requests import ContextOverflow, Reply, Request, Tokens

_BATCH = 512
_LORA_RANKS = (8, 16, 32, 64, 128, 256, 320, 512)  # the sizes that vLLM builds kernels for


@dataclass(eq=False)
class _Loaded:
    llm: Any
    lora: Any


class VllmBackend(LocalBackend):
    """vLLM in this process.

    `options` in the spec go to `vllm.LLM`: `tensor_parallel_size`, `max_model_len` and so on.
    """

    tasks = ("generate", "choose")
    default_concurrency = _BATCH

    def check(self) -> None:
        require_extra("vllm", f"the model {self.spec.model}", "vllm")

    def load(self) -> _Loaded:
        # vLLM forks its workers by default, and a fork of a process with threads can deadlock.
        os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
        os.environ.setdefault("VLLM_LOGGING_STREAM", "ext://sys.stderr")
        whole = self.checkpoint.base or self.checkpoint
        settings: dict[str, Any] = {"enable_prefix_caching": True, "generation_config": "vllm"}
        settings |= (
            {"model": whole.folder()}
            if whole.subfolder
            else {"model": whole.source, "revision": whole.revision}
        )
        with _stdout_to_stderr():
            from vllm import LLM
            from vllm.lora.request import LoRARequest

            lora = None
            if self.checkpoint.base:
                folder = self.checkpoint.folder()
                rank = json.loads(Path(folder, "adapter_config.json").read_text(encoding="utf-8"))["r"]
                settings |= {"enable_lora": True, "max_lora_rank": next(r for r in _LORA_RANKS if r >= rank)}
                lora = LoRARequest("adapter", 1, folder)
            return _Loaded(LLM(**settings | self.spec.options), lora)

    def batches(self, requests: Sequence[Request]) -> list[list[int]]:
        return batches_by(requests, _BATCH)

    def run(self, model: _Loaded, requests: Sequence[Request]) -> list[Outcome]:
        tokenizer, context = model.llm.get_tokenizer(), model.llm.model_config.max_model_len
        prompts = [chat_tokens(tokenizer, request.messages) for request in requests]
        refusals = [
            ContextOverflow(f"{len(p):,} tokens, and the model holds {context:,}")
            if len(p) >= context
            else None
            for p in prompts
        ]
        fitting = [(r, prompt) for r, prompt, no in zip(requests, prompts, refusals, strict=True) if not no]
        if not fitting:
            return merged(refusals, [])
        sampling = [_sampling(request, tokenizer, context - len(prompt)) for request, prompt in fitting]
        with _stdout_to_stderr():
            outputs = model.llm.generate(
                [{"prompt_token_ids": prompt} for _, prompt in fitting],
                sampling,
                lora_request=model.lora,
                use_tqdm=False,
            )
        return merged(refusals, map(_reply, outputs, sampling))


def _sampling(request: Request, tokenizer: Any, room: int) -> Any:
    from vllm.sampling_params import SamplingParams, StructuredOutputsParams

    if request.task == "choose":
        tokens = choice_tokens(tokenizer, request.choices)
        return SamplingParams(max_tokens=1, temperature=0, logprobs=len(tokens), logprob_token_ids=tokens)
    return SamplingParams(
        max_tokens=min(request.max_tokens, room),
        temperature=request.temperature,
        top_p=request.top_p,
        seed=request.draw if request.temperature else None,
        stop=request.stop,
        include_stop_str_in_output=True,
        structured_outputs=StructuredOutputsParams(json=request.schema) if request.schema else None,
    )


def _reply(output: Any, sampling: Any) -> Reply:
    written = output.outputs[0]
    tokens = Tokens(len(output.prompt_token_ids), len(written.token_ids))
    if sampling.logprob_token_ids:
        chances = (math.exp(written.logprobs[0][token].logprob) for token in sampling.logprob_token_ids)
        return Reply(values=tuple(chances), tokens=tokens)
    return Reply(written.text, finish="stop" if written.finish_reason == "stop" else "length", tokens=tokens)


@contextmanager
def _stdout_to_stderr() -> Iterator[None]:
    """vLLM and the workers that it starts log to standard output, which is for our results."""
    sys.stdout.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    try:
        yield
    finally:
        sys.stdout.flush()
        os.dup2(saved, 1)
        os.close(saved)
