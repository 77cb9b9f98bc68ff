"""The one event loop on which all judging runs.

It lives in a thread of its own, so that notebooks, worker threads and other loops all share the
same connections, limits and requests in flight.
"""

import asyncio
import atexit
import os
import threading
import weakref
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from typing import Any, TypeVar

from rewardkit.core.errors import InputError

T = TypeVar("T")

_loop: asyncio.AbstractEventLoop | None = None
_starting = threading.Lock()
_closers: set[Callable[[], Awaitable[None]]] = set()


def submit(work: Coroutine[Any, Any, T]) -> Future[T]:
    global _loop
    with _starting:
        if _loop is None:
            _loop = asyncio.new_event_loop()
            threading.Thread(target=_loop.run_forever, name="rewardkit-judging", daemon=True).start()
    return asyncio.run_coroutine_threadsafe(work, _loop)


def run(work: Coroutine[Any, Any, T]) -> T:
    """Block until `work` is done. Ctrl-C cancels it."""
    future = submit(work)
    try:
        return future.result()
    finally:
        future.cancel()


def together(work: Iterable[Awaitable[T]]) -> Awaitable[list[T]]:
    """Run all to the end, then raise the first failure: its siblings' replies are paid for and cached."""
    # Listed now and not when awaited: by then a generator's enclosing loop has moved on to other values.
    return _together(list(work))


async def _together(waiting: list[Awaitable[T]]) -> list[T]:
    if len(waiting) == 1:
        return [await waiting[0]]
    results = await asyncio.gather(*waiting, return_exceptions=True)
    failures = [result for result in results if isinstance(result, BaseException)]
    if failures:
        raise next((failure for failure in failures if isinstance(failure, InputError)), failures[0])
    return results  # type: ignore[return-value]


async def for_each(items: Sequence[T], action: Callable[[T], Awaitable[None]], workers: int) -> None:
    """Act on every item, `workers` at a time. An exception stops them all at once."""
    queue = iter(items)

    async def work() -> None:
        for done, item in enumerate(queue, 1):
            await action(item)
            if done % 64 == 0:
                await asyncio.sleep(0)  # cache hits never wait, and must not starve other callers

    tasks = [asyncio.ensure_future(work()) for _ in range(min(workers, len(items)))]
    try:
        await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()


def close_with(owner: object, closer: Callable[[], Awaitable[None]]) -> None:
    """Run `closer` on the loop when `owner` is collected or the process ends."""
    _closers.add(closer)
    weakref.finalize(owner, _close_soon, closer).atexit = False


def _close_soon(closer: Callable[[], Awaitable[None]]) -> None:
    if _loop is not None and closer in _closers:
        asyncio.run_coroutine_threadsafe(_close([closer]), _loop)


async def _close(closers: list[Callable[[], Awaitable[None]]]) -> None:
    for closer in closers:
        await closer()
        _closers.discard(closer)


@atexit.register
def _close_all() -> None:
    if _loop is not None and _closers:
        with suppress(Exception):
            submit(_close(list(_closers))).result(timeout=2)


def _forget_parent() -> None:
    """A forked child has the loop's memory but not its thread."""
    global _loop, _starting
    _loop, _starting = None, threading.Lock()
    _closers.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_parent)
