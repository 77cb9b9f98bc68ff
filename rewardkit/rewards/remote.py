"""The client of `rewardkit serve`, which is itself a Reward."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any

from rewardkit.core.encoding import from_json, to_json
from rewardkit.core.errors import InputError, Unscorable
from rewardkit.core.formula import ANYTHING, Range
from rewardkit.core.sample import Sample
from rewardkit.core.score import Score
from rewardkit.data.tables import Table, read_samples
from rewardkit.judging import loop
from rewardkit.judging.backends.http import open_session, read_key, retry_after
from rewardkit.judging.ledger import Usage
from rewardkit.judging.limits import wait_before_retry
from rewardkit.judging.specs import plain_url
from rewardkit.rewards.outline import Outline
from rewardkit.rewards.reward import Progress, Reward

TOKEN_VARIABLE = "REWARDKIT_TOKEN"

_ROWS_A_REQUEST, _BYTES_A_REQUEST, _IN_FLIGHT = 32, 2**20, 16
_RETRIES, _THROTTLES = 7, 600
_TIMEOUT = 1800.0  # the server's judge has time-outs of its own; this one is for a server that hangs

_Chunk = list[tuple[int, bytes]]


class RemoteReward(Reward):
    """Scores on a server. A server that stays out of reach leaves rows unscored."""

    def __init__(self, url: str) -> None:
        self.name, self._url = "remote", plain_url(url)
        self._session: Any = None
        self._usage, self._loop = Usage(), None

    def __reduce__(self) -> tuple[Any, ...]:
        return RemoteReward, (self._url,)

    def __getattr__(self, name: str) -> Any:
        if name in ("_plan", "_pool"):
            raise InputError(f"this needs the reward's spec, which only the server at {self._url} has")
        raise AttributeError(name)

    @property
    def usage(self) -> Usage:
        """Requests to the server, all at an unknown price: its /metrics has the dollars."""
        return self._usage - Usage()

    async def ascore(self, rows: Table, *, progress: Progress | None = None) -> list[Score]:
        return await asyncio.wrap_future(loop.submit(self._send(list(read_samples(rows)), progress)))

    def _score(self, rows: Table, progress: Progress | None = None, draw: int = 0) -> list[Score]:
        return loop.run(self._send(list(read_samples(rows)), progress))

    @cached_property
    def _outline(self) -> Outline:
        try:
            found = loop.run(self._request("GET", "/info"))
        except Unscorable as error:
            raise InputError(str(error)) from None
        return Outline(found["signals"], found["gates"])

    def _prepare(self) -> None:
        self._outline  # noqa: B018 - asking is the check

    def _bounds(self, measure: str = "value") -> Range:
        return ANYTHING

    def _fingerprint(self) -> str:
        return "on a server"

    @property
    def _needs_response(self) -> bool:
        return True

    def _check(self, samples: Iterable[Sample]) -> list[Any]:
        return []  # the server checks rows

    async def _send(self, samples: Sequence[Sample], progress: Progress | None) -> list[Score]:
        scores = [Score(None)] * len(samples)

        async def send(chunk: _Chunk) -> None:
            sources = to_json([samples[position].source or f"row {position + 1}" for position, _ in chunk])
            body = b'{"explain":true,"sources":%b,"rows":[%b]}' % (
                sources,
                b",".join(row for _, row in chunk),
            )
            try:
                answers = [_as_score(row) for row in (await self._request("POST", "/score", body))["scores"]]
            except Unscorable as error:
                answers = [Score(None, error=str(error)) for _ in chunk]
            for (position, _), score in zip(chunk, answers, strict=True):
                scores[position] = score
            if progress:
                progress(len(chunk))

        await loop.for_each(list(_chunks(samples)), send, _IN_FLIGHT)
        return scores

    async def _request(self, method: str, path: str, body: bytes | None = None) -> Any:
        failures = throttles = 0
        while True:
            status, text, wait = await self._once(method, path, body)
            if status == 200:
                self._usage.calls += 1
                self._usage.unpriced += 1
                return text
            if status == 413:
                raise Unscorable(f"{self._url}: {text}")
            if 300 <= status < 500 and status != 429:
                raise InputError(text if status == 422 else f"{self._url}: HTTP {status}: {text}")
            failures, throttles = failures + (status != 429), throttles + (status == 429)
            if failures > _RETRIES or throttles > _THROTTLES:
                raise Unscorable(f"no scores from {self._url}: {text}")
            self._usage.retries += 1
            await asyncio.sleep(wait_before_retry(max(1, failures), wait))

    async def _once(self, method: str, path: str, body: bytes | None) -> tuple[int, Any, float | None]:
        """The status, the answer or the error's text, and how long to wait. Status 0 is no answer."""
        import aiohttp

        if self._loop is not asyncio.get_running_loop():  # the first call, or the first after a fork
            self._loop = asyncio.get_running_loop()  # type: ignore[assignment]
            self._session = open_session(self, self._url, read_key(TOKEN_VARIABLE))
        try:
            request = self._session.request(method, self._url + path, data=body, allow_redirects=False)
            async with asyncio.timeout(_TIMEOUT), request as response:
                raw = await response.read()
        except (aiohttp.ClientError, OSError) as error:
            return 0, str(error) or type(error).__name__, None
        try:
            answer = from_json(raw)
        except ValueError:
            answer = None
        if response.status == 200 and isinstance(answer, dict):
            return 200, answer, None
        said = answer.get("error") if isinstance(answer, dict) else None
        status = 404 if response.status == 200 else response.status
        return status, str(said or "not a rewardkit server's answer"), retry_after(response.headers)


def _chunks(samples: Sequence[Sample]) -> Iterator[_Chunk]:
    chunk: _Chunk = []
    for position, sample in enumerate(samples):
        row = to_json({**sample.fields, "prompt": sample.prompt, "response": sample.response})
        if chunk and (
            len(chunk) == _ROWS_A_REQUEST or len(row) + sum(len(r) for _, r in chunk) > _BYTES_A_REQUEST
        ):
            yield chunk
            chunk = []
        chunk.append((position, row))
    if chunk:
        yield chunk


def _as_score(row: dict[str, Any]) -> Score:
    skipped, truncated = tuple(row.get("skipped", ())), row.get("truncated", False)
    return Score(row["value"], row["parts"], row["error"], skipped, truncated, row["details"])
