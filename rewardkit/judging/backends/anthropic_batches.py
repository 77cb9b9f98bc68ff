"""The Message Batches API behind single calls. A restarted run picks up its batches again."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Coroutine, Iterable
from typing import Any

from rewardkit.core.encoding import digest, to_json
from rewardkit.core.errors import Unscorable
from rewardkit.judging.cache import Cache

_GATHER_SECONDS = 0.3
_FIRST_POLL, _SLOWEST_POLL = 0.5, 60.0
_MOST_FAILED_POLLS = 30
_MOST_BYTES = 100 * 2**20  # the API takes 256 MB and 100,000 requests

_log = logging.getLogger("rewardkit")


class Batches:
    """The cache records which batch each request went into, from its submission until its result."""

    def __init__(self, cache: Cache, identity: Any) -> None:
        self._cache, self._identity = cache, identity
        self._unsent: dict[str, dict[str, Any]] = {}
        self._waiting: dict[str, list[asyncio.Future[Any]]] = defaultdict(list)
        self._members: dict[str, set[str]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def result(self, client: Any, body: dict[str, Any]) -> Any:
        name = digest([self._identity, body])
        if name not in self._waiting:
            if batch := self._cache.get(_key(name)):
                self._follow(client, batch, [name])
            else:
                if not self._unsent:
                    self._start(self._submit_soon(client))
                self._unsent[name] = body
        self._waiting[name].append(answer := asyncio.get_running_loop().create_future())
        result = await answer
        self._cache.delete(_key(name))
        if result is None:  # the batch is gone, as it is after 29 days
            return await self.result(client, body)
        return result

    async def _submit_soon(self, client: Any) -> None:
        seen = -1
        while seen < len(self._unsent):
            seen = len(self._unsent)
            await asyncio.sleep(_GATHER_SECONDS)
        unsent, self._unsent = self._unsent, {}
        for part in _parts(unsent):
            requests = [{"custom_id": name, "params": unsent[name]} for name in part]
            try:
                batch = await client.messages.batches.create(requests=requests)
            except Exception as error:
                self._resolve(part, error)
                continue
            for name in part:
                self._cache.put(_key(name), batch.id)
            _log.warning("waiting for batch %s of %d requests; running again resumes it", batch.id, len(part))
            self._follow(client, batch.id, part)

    def _follow(self, client: Any, batch: str, names: Iterable[str]) -> None:
        if batch not in self._members:
            self._members[batch] = set()
            self._start(self._collect(client, batch))
        self._members[batch].update(names)

    async def _collect(self, client: Any, batch: str) -> None:
        try:
            results = await _results(client, batch)
        except Exception as error:
            self._resolve(self._members.pop(batch), error)
            return
        for name in self._members.pop(batch):
            lost = Unscorable(f"batch {batch} ended without this request's result")
            self._resolve([name], None if results is None else results.get(name, lost))
            if results is not None and name not in results:
                self._cache.delete(_key(name))

    def _resolve(self, names: Iterable[str], outcome: Any) -> None:
        for name in names:
            for answer in self._waiting.pop(name, []):
                if not answer.done():
                    (answer.set_exception if isinstance(outcome, Exception) else answer.set_result)(outcome)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)


async def _results(client: Any, batch: str) -> dict[str, Any] | None:
    """Wait for the batch to end. None when the API no longer has it."""
    wait, failures = _FIRST_POLL, 0
    while True:
        await asyncio.sleep(wait)
        wait = min(_SLOWEST_POLL, wait * 1.5)
        try:
            if (await client.messages.batches.retrieve(batch)).processing_status == "ended":
                return {
                    line.custom_id: line.result async for line in await client.messages.batches.results(batch)
                }
            failures = 0
        except Exception as error:  # a download that breaks off raises the HTTP library's own errors
            status, failures = getattr(error, "status_code", None), failures + 1
            if status == 404:
                return None
            if status in (401, 403):
                raise
            if failures > _MOST_FAILED_POLLS:
                raise Unscorable(
                    f"batch {batch} cannot be read ({type(error).__name__}); run again"
                ) from None


def _parts(bodies: dict[str, dict[str, Any]]) -> list[list[str]]:
    parts: list[list[str]] = []
    room = 0
    for name, body in bodies.items():
        size = len(to_json(body))
        if size > room:
            parts.append([])
            room = _MOST_BYTES
        parts[-1].append(name)
        room -= size
    return parts


def _key(name: str) -> bytes:
    return f"batch:{name}".encode()
