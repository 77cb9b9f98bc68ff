"""Getting one valid answer from one model: the cache, shared requests, re-asks and truncation."""

import asyncio
import hashlib
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from rewardkit.core.encoding import to_json, well_formed
from rewardkit.core.errors import Unscorable
from rewardkit.judging.backends.base import Backend
from rewardkit.judging.cache import Cache
from rewardkit.judging.ledger import Budget, Usage
from rewardkit.judging.prompts import shortened, with_correction
from rewardkit.judging.requests import BadReply, ContextOverflow, Reply, Request
from rewardkit.judging.transport import Transport, estimate

T = TypeVar("T")
Reader = Callable[[Reply], T]
"""Takes the answer out of a reply, or raises `BadReply`."""

_MOST_GROWTH = 8  # how far the token limit may grow for a judge that keeps being cut short


class Engine:
    def __init__(
        self, backend: Backend, cache: Cache, usage: Usage, budget: Budget | None, *, dry_run: bool
    ) -> None:
        self.backend = backend
        self._cache, self._usage, self._dry_run = cache, usage, dry_run
        self._transport = Transport(backend, usage, budget)
        self._in_flight: dict[bytes, list[asyncio.Future[Reply | Exception | None]]] = {}
        self._estimated: set[bytes] = set()
        self._identity = b""

    def prepare(self) -> None:
        """Raise `InputError` for a missing key, extra or model, before anything is spent."""
        if not self._identity:
            if not self._dry_run:
                self.backend.check()
            self._identity = to_json([self.backend.identity(), self.backend.spec.truncate])

    def adjusted(self, request: Request, draw: int = 0) -> Request:
        """The request under the model's own settings. Repeated draws are sampled, or they would all agree."""
        spec = self.backend.spec
        sampled = draw or spec.repeats > 1
        if request.task != "generate" or not (sampled or spec.max_tokens or spec.temperature is not None):
            return request
        temperature = (
            (1.0 if sampled else request.temperature) if spec.temperature is None else spec.temperature
        )
        max_tokens = spec.max_tokens or request.max_tokens
        return replace(request, draw=request.draw + draw, temperature=temperature, max_tokens=max_tokens)

    async def ask(self, request: Request, read: Reader[T]) -> tuple[T, Reply]:
        key = hashlib.sha256(self._identity + to_json(request)).digest()
        while True:
            if reply := self._cache.get_reply(key):
                try:
                    return read(reply), self._count_cached(reply)
                except BadReply:  # stored by a release that read replies less strictly
                    pass
            if self._dry_run:
                raise self._count_estimate(key, request)
            if key not in self._in_flight:
                return await self._lead(key, request, read)
            self._in_flight[key].append(shared := asyncio.get_running_loop().create_future())
            outcome = await shared
            if isinstance(outcome, Exception):
                raise outcome
            if outcome is not None:  # None: the caller who sent it was cancelled
                return read(outcome), self._count_cached(outcome)

    async def _lead(self, key: bytes, request: Request, read: Reader[T]) -> tuple[T, Reply]:
        self._in_flight[key] = []
        outcome: Reply | Exception | None = None
        try:
            answer, outcome = await self._until_valid(request, read)
            self._cache.put_reply(key, outcome)
            return answer, outcome
        except Exception as error:
            outcome = error
            raise
        finally:
            for follower in self._in_flight.pop(key):
                if not follower.done():
                    follower.set_result(outcome)

    async def _until_valid(self, request: Request, read: Reader[T]) -> tuple[T, Reply]:
        spec = self.backend.spec
        if not all(message["content"].isascii() for message in request.messages):
            messages = [m | {"content": well_formed(m["content"])} for m in request.messages]
            request = replace(request, messages=messages)
        most_tokens, asked, problem, truncated = request.max_tokens * _MOST_GROWTH, 0, "", False
        while True:
            try:
                reply = await self._transport.send(
                    with_correction(request, problem, asked + 1) if asked else request
                )
            except ContextOverflow as error:
                shorter = shortened(request) if spec.truncate else None
                if shorter is None:
                    hint = "" if spec.truncate else "; set `truncate: true` on the model to cut it to fit"
                    raise Unscorable(f"{spec.model}: context overflow: {error}{hint}") from None
                request, truncated = shorter, True
                continue
            reply.truncated |= truncated
            try:
                return read(reply), reply
            except BadReply as error:
                asked, problem = asked + 1, str(error)
            if asked > spec.reasks or (request.task != "generate" and not self.backend.remote):
                raise Unscorable(f"{spec.model}: no usable reply in {asked} tries: {problem}")
            self._usage.reasks += 1
            if reply.finish == "length" and request.task == "generate":
                request = replace(request, max_tokens=min(most_tokens, request.max_tokens * 2))

    def _count_cached(self, reply: Reply) -> Reply:
        cost = self._transport.cost(reply.tokens) if reply.tokens else None
        self._usage.cached += 1
        self._usage.cached_cost += cost or 0.0
        self._usage.unpriced += cost is None
        return reply

    def _count_estimate(self, key: bytes, request: Request) -> Unscorable:
        if key not in self._estimated:
            self._estimated.add(key)
            tokens = estimate(request)
            self._usage.add_call(tokens, self._transport.cost(tokens))
        return Unscorable("dry run: nothing was sent")
