"""Counting tokens and dollars, and holding a spending cap."""

import asyncio
from collections import deque
from dataclasses import dataclass, fields

from rewardkit.core.errors import Unscorable
from rewardkit.judging.requests import Tokens


@dataclass(slots=True)
class Usage:
    """Totals so far. In a dry run they are estimates of what would be sent."""

    calls: int = 0
    cached: int = 0
    """Requests answered by the cache or by an identical request in flight."""
    retries: int = 0
    reasks: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0.0
    """Dollars paid for `calls`, leaving out the `unpriced` ones."""
    cached_cost: float = 0.0
    """Dollars that the replies read from the cache cost when they were made."""
    unpriced: int = 0
    """Replies, new or cached, from a server whose price is not known."""

    def __add__(self, more: "Usage") -> "Usage":
        return Usage(*(getattr(self, f.name) + getattr(more, f.name) for f in fields(self)))

    def __sub__(self, earlier: "Usage") -> "Usage":
        return Usage(*(getattr(self, f.name) - getattr(earlier, f.name) for f in fields(self)))

    def add_call(self, tokens: Tokens, cost: float | None) -> None:
        self.calls += 1
        self.input_tokens += tokens.all_input
        self.output_tokens += tokens.output
        self.cost += cost or 0.0
        self.unpriced += cost is None


class Budget:
    """A cap on dollars. Each call reserves its worst case first, so calls in flight cannot overshoot."""

    def __init__(self, cap: float) -> None:
        self._cap = self.stated = cap
        self.reached = False
        self._spent = self._reserved = self._dearest = 0.0
        self._in_flight = 0
        self._waiting: deque[asyncio.Future[None]] = deque()

    @property
    def left(self) -> float:
        return max(0.0, self._cap - self._spent)

    def allow(self, dollars: float) -> None:
        """Move the cap to this much more than has been spent."""
        self._cap, self.reached = self._spent + dollars, False

    async def reserve(self, worst_case: float, *, trusted: bool) -> float:
        """Until a reply has shown how the server counts, an estimate that is not `trusted` goes alone."""
        while True:
            amount = max(worst_case, self._dearest)
            alone = self._in_flight == 0
            if self._spent + self._reserved + amount <= self._cap and (alone or trusted or self._dearest):
                self._reserved += amount
                self._in_flight += 1
                self._wake_next()
                return amount
            if alone:
                self._wake_next()
                self.reached = True
                raise Unscorable(
                    f"stopped by the cost cap of ${self.stated:g}, which the next call could pass "
                    "if its reply took all of max_tokens"
                )
            self._waiting.append(turn := asyncio.get_running_loop().create_future())
            try:
                await turn
            except asyncio.CancelledError:
                self._wake_next()
                raise

    def settle(self, reserved: float, cost: float | None) -> None:
        """`cost` is None when the call may have been billed without a reply, as after a time-out."""
        self._in_flight -= 1
        self._reserved = self._reserved - reserved if self._in_flight else 0.0
        self._spent += reserved if cost is None else cost
        self._dearest = max(self._dearest, cost or 0.0)
        self._wake_next()

    def _wake_next(self) -> None:
        while self._waiting:
            if not (turn := self._waiting.popleft()).done():
                turn.set_result(None)
                return
