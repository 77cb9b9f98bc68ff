"""What the engine needs from a backend."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from rewardkit.judging.cache import Cache
from rewardkit.judging.requests import Reply, Request, Task
from rewardkit.judging.specs import ModelSpec


class Backend(ABC):
    """Makes single calls. Retries, limits, caching and costs are the engine's job."""

    tasks: ClassVar[tuple[Task, ...]]
    """What it can do, its best way of judging first."""
    remote: ClassVar[bool] = False
    """Calls go over a network, so they can time out and may cost money."""
    default_concurrency: ClassVar[int] = 32

    def __init__(self, spec: ModelSpec, cache: Cache) -> None:
        self.spec = spec
        self.concurrency = spec.concurrency or self.default_concurrency

    @abstractmethod
    def check(self) -> None:
        """Raise `InputError` for a missing key or package."""

    @abstractmethod
    def identity(self) -> Any:
        """Whatever besides the request decides a reply. It goes into the cache key: no secrets."""

    @abstractmethod
    async def call(self, request: Request) -> Reply:
        """Raises `Transient`, `ContextOverflow`, `Unscorable`, or `InputError` to stop the run."""
