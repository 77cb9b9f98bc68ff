"""`openai:` is any server with OpenAI's chat completions, vLLM's included."""

import math
import os
import re
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from yarl import URL

from rewardkit.core.encoding import from_json, to_json
from rewardkit.core.errors import InputError
from rewardkit.judging.backends.base import Backend
from rewardkit.judging.backends.http import failure, open_session, read_key, redact
from rewardkit.judging.cache import Cache
from rewardkit.judging.requests import ContextOverflow, Reply, Request, Tokens, Transient
from rewardkit.judging.specs import ModelSpec, plain_url

if TYPE_CHECKING:
    import aiohttp

_OPENAI = "https://api.openai.com/v1"
# Compatible servers differ. One that refuses such a parameter by name is asked without it.
_OPTIONAL = {
    "response_format": r"response_format|json_schema",
    "chat_template_kwargs": r"chat_template_kwargs",
    "max_tokens": r"max_tokens.{0,80}max_completion_tokens.{0,3} instead",
    "temperature": r"(unsupported|not support).{0,60}temperature|temperature.{0,60}not support",
    "seed": r"\bseed\b",
    "stop": r"['\"`]stop['\"`]",
}
_BLAMES_THE_LIMIT = re.compile(r"max_(completion_)?tokens|output tokens|in the completion")


class OpenAIBackend(Backend):
    """Any OpenAI-compatible server, such as vLLM's, with --base-url.

    `options` in the spec are added to every request's body.
    """

    tasks = ("generate", "choose")
    remote = True

    def __init__(self, spec: ModelSpec, cache: Cache) -> None:
        super().__init__(spec, cache)
        base = plain_url(spec.base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI)
        base = base.removesuffix("/chat/completions")
        self._base = base if urlsplit(base).path else f"{base}/v1"
        self._url = URL(f"{self._base}/chat/completions")
        self._key_variable = spec.api_key_env or "OPENAI_API_KEY"
        self._key = read_key(self._key_variable)
        self._refused = {"chat_template_kwargs", "max_tokens"} if self._base == _OPENAI else set()
        self._session: aiohttp.ClientSession | None = None

    def check(self) -> None:
        if not self._key and (self._base == _OPENAI or self.spec.api_key_env):
            hint = "" if self.spec.api_key_env else ", or --base-url for a server of your own"
            raise InputError(f"{self.spec.model} needs a key in {self._key_variable}{hint}")

    def identity(self) -> Any:
        return [self.spec.model, self._base, self.spec.options]

    async def call(self, request: Request) -> Reply:
        limited = True
        while True:
            body = self._body(request, limited)
            status, raw, headers = await self._post(body)
            if status == 200:
                return self._read(raw, request)
            text = redact(raw.decode(errors="replace"), self._key)
            error = failure(status, text, headers, model=self.spec.model, key_variable=self._key_variable)
            if isinstance(error, ContextOverflow):
                # The prompt may fit with a shorter reply. With no limit, the server gives the room left.
                if not limited or self.spec.truncate or not _BLAMES_THE_LIMIT.search(str(error)):
                    raise error
                limited = False
            elif status in (400, 422) and (refused := self._named_in(str(error), body)):
                self._refused |= refused
            else:
                raise error

    def _named_in(self, complaint: str, body: dict[str, Any]) -> set[str]:
        sent = body.keys() - self.spec.options.keys()
        return {
            name for name in sent & _OPTIONAL.keys() if re.search(_OPTIONAL[name], complaint, re.IGNORECASE)
        }

    def _body(self, request: Request, limited: bool) -> dict[str, Any]:
        choosing = request.task == "choose"
        limit = "max_completion_tokens" if "max_tokens" in self._refused else "max_tokens"
        body: dict[str, Any] = {
            "model": self.spec.model_id,
            "messages": request.messages,
            limit: 1 if choosing else request.max_tokens,
            "temperature": request.temperature,
            "chat_template_kwargs": {"enable_thinking": False},
        }
        if choosing:
            body |= {"logprobs": True, "top_logprobs": 20}
        if request.temperature:
            body["seed"] = request.draw
        if request.top_p != 1:
            body["top_p"] = request.top_p
        if request.stop:
            body["stop"] = [request.stop]
        if request.schema:
            schema = {"name": "verdict", "strict": True, "schema": request.schema}
            body["response_format"] = {"type": "json_schema", "json_schema": schema}
        for name in self._refused if limited or choosing else (*self._refused, limit):
            body.pop(name, None)
        return body | self.spec.options

    async def _post(self, body: dict[str, Any]) -> tuple[int, bytes, Any]:
        import aiohttp

        self._session = self._session or open_session(self, self._base, self._key)
        payload = aiohttp.BytesPayload(to_json(body), content_type="application/json")
        try:
            async with self._session.post(self._url, data=payload, allow_redirects=False) as response:
                return response.status, await response.read(), response.headers
        except (aiohttp.ClientError, OSError) as error:
            cause = redact(str(error) or type(error).__name__, self._key)
            raise Transient(f"no answer from {self._base}: {cause}") from None

    def _read(self, raw: bytes, request: Request) -> Reply:
        try:
            payload = from_json(raw)
            choice = payload["choices"][0]
            reply = _chosen(choice, request) if request.task == "choose" else _written(choice, request)
            reply.tokens = _tokens(payload.get("usage"))
        except _NoLogprobs:
            raise InputError(f"{self.spec.model}: this server gives no log-probabilities") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            body = redact(raw.decode(errors="replace"), self._key)[:120]
            raise Transient(f"the answer is not a chat completion: {body!r}") from None
        reply.text = redact(reply.text, self._key)
        return reply


class _NoLogprobs(Exception):
    pass


def _written(choice: dict[str, Any], request: Request) -> Reply:
    message, finish = choice["message"], choice.get("finish_reason")
    text = message.get("content") or ""
    if not isinstance(text, str):
        text = "".join(part["text"] for part in text if part.get("type") == "text")
    if message.get("refusal") or finish == "content_filter":
        return Reply(text or message.get("refusal") or "", finish="refusal")
    if finish in ("error", "abort"):
        raise Transient(f"the server gave up on the reply ({finish})")
    if request.stop and request.stop in text:  # the server did not stop there
        return Reply(text[: text.index(request.stop)] + request.stop)
    if finish == "length":
        return Reply(text, finish="length")
    if request.schema and not text.strip():
        text = _misplaced_json(message.get("reasoning") or message.get("reasoning_content") or "")
    if request.stop and _stopped_at(request.stop, text, choice):
        text += request.stop
    return Reply(text)


def _misplaced_json(reasoning: str) -> str:
    """vLLM can put a guided reply in the reasoning field. Anything but pure JSON there is a draft."""
    try:
        return reasoning if isinstance(from_json(reasoning), dict) else ""
    except ValueError:
        return ""


def _stopped_at(stop: str, text: str, choice: dict[str, Any]) -> bool:
    """Servers cut the stop text off. vLLM says when they did; elsewhere an open tag shows it."""
    if "stop_reason" in choice:
        return bool(choice["stop_reason"] == stop)
    return stop.startswith("</") and stop.replace("/", "", 1) in text


def _chosen(choice: dict[str, Any], request: Request) -> Reply:
    if not choice.get("logprobs"):
        raise _NoLogprobs
    mass = dict.fromkeys((option.casefold() for option in request.choices), 0.0)
    for position in (choice["logprobs"]["content"] or [])[:1]:
        for candidate in position["top_logprobs"]:
            if (token := candidate["token"].strip().casefold()) in mass:
                mass[token] += math.exp(candidate["logprob"])
    return Reply(choice["message"].get("content") or "", tuple(mass.values()))


def _tokens(usage: dict[str, Any] | None) -> Tokens | None:
    if not usage or usage.get("prompt_tokens") is None:
        return None
    cached = int((usage.get("prompt_tokens_details") or {}).get("cached_tokens") or 0)
    return Tokens(int(usage["prompt_tokens"]) - cached, int(usage.get("completion_tokens") or 0), cached)
