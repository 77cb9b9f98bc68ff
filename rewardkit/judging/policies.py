"""Generating responses with the same engine, cache and budget that judges use."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rewardkit.core.errors import InputError, Unscorable
from rewardkit.judging import loop
from rewardkit.judging.engine import Engine
from rewardkit.judging.pool import Pool
from rewardkit.judging.requests import Request
from rewardkit.judging.specs import JudgeSpec, ModelSpec, describe, plain_url, resolve_judge


@dataclass(frozen=True)
class Generation:
    text: str | None
    """None when the call failed. A response that is empty or cut short is still a response."""
    error: str | None = None
    cut_short: bool = False
    truncated: bool = False
    """The prompt was shortened to fit, as the model's `truncate` setting allows."""


def policy_engine(pool: Pool, spec: JudgeSpec) -> Engine:
    if isinstance(spec, ModelSpec) and "generate" in (engine := pool.engine(spec)).backend.tasks:
        return engine
    raise InputError(
        f"{describe(spec)} cannot write responses; use an openai:, anthropic:, vllm: or hf: model"
    )


def generate(
    pool: Pool, spec: JudgeSpec, requests: Sequence[Request], progress: Callable[[int], object] | None = None
) -> list[Generation]:
    """One generation for each request, in order. Requests that differ in `draw` are separate samples."""
    engine = policy_engine(pool, spec)
    generations = [Generation(None)] * len(requests)

    async def one(position: int) -> None:
        try:
            text, reply = await engine.ask(engine.adjusted(requests[position]), lambda reply: reply.text)
            generations[position] = Generation(text.strip(), None, reply.finish == "length", reply.truncated)
        except Unscorable as error:
            generations[position] = Generation(None, str(error))
        if progress:
            progress(1)

    loop.run(loop.for_each(range(len(requests)), one, pool.workers()))
    return generations


def resolve_policy(name: str, base_url: str | None) -> JudgeSpec:
    spec = resolve_judge(name)
    if base_url and isinstance(spec, ModelSpec):
        return spec.model_copy(update={"base_url": plain_url(base_url)})
    return spec
