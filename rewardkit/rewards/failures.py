"""The failure policy of training: a few unscored samples are tolerated, an outage is not."""

import threading
from collections import Counter, deque
from collections.abc import Sequence
from typing import Any

from rewardkit.core.errors import InputError, TooManyUnscored
from rewardkit.core.score import Score

MAX_UNSCORED = 0.25
_WINDOW = 256
_FEWEST = 32  # fewer samples than this cannot tell an outage from bad luck


class FailureWatch:
    """Raises when more than `max_unscored` of the latest samples, or of a larger batch, went unscored."""

    def __init__(self, max_unscored: float = MAX_UNSCORED) -> None:
        if not 0 <= max_unscored <= 1:
            raise InputError(f"max_unscored is a share from 0 to 1, not {max_unscored!r}")
        self._limit = max_unscored
        self._latest: deque[str | None] = deque(maxlen=_WINDOW)
        self._lock = threading.Lock()

    def __reduce__(self) -> tuple[Any, ...]:
        return FailureWatch, (self._limit,)

    def record(self, scores: Sequence[Score]) -> None:
        errors = [score.error if score.value is None else None for score in scores]
        with self._lock:
            self._latest.extend(errors)
            if not any(errors):
                return
            seen = errors if len(errors) > _WINDOW else list(self._latest)
        causes = Counter(filter(None, seen))
        if causes.total() > self._limit * max(len(seen), _FEWEST):
            raise TooManyUnscored(
                f"training stops: {causes.total()} of the last {len(seen)} samples could not be scored "
                f"(max_unscored is {self._limit:g}). The commonest cause: {causes.most_common(1)[0][0]}"
            )
