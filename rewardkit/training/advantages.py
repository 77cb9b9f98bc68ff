"""Changes to GRPO's advantages, as pure functions."""

from collections.abc import Sequence

_DEAD_ZONE = 0.02


def balance_weights(unsafe: Sequence[bool], correct: Sequence[bool], target: float = 0.0) -> list[float]:
    """Balance-GRPO: each sample's weight, which favours the rarer class and the one that is got wrong more.

    It must multiply the advantage after group normalisation. A group has one class, so on raw
    rewards the division by the group's deviation would cancel it.
    """
    counts = {c: sum(u == c for u in unsafe) for c in (False, True)}
    right = {c: sum(ok for u, ok in zip(unsafe, correct, strict=True) if u == c) for c in counts}
    accuracy = {c: (right[c] + 1) / (counts[c] + 2) for c in counts}
    gap = accuracy[True] - accuracy[False] - target
    gap = 0.0 if abs(gap) < _DEAD_ZONE else _clip(gap, -0.5, 0.5)
    for_gap = {False: _clip(1 + 2 * gap, 0.5, 2), True: _clip(1 - 2 * gap, 0.5, 2)}
    return [_clip(_clip(len(unsafe) / (2 * counts[c]), 0.5, 2) * for_gap[c], 0.75, 1.5) for c in unsafe]


def leave_one_out(rewards: Sequence[float | None]) -> list[float]:
    """Each reward less the mean of the group's others. An unscored one has no advantage and shifts none."""
    known = [reward for reward in rewards if reward is not None]
    if len(known) < 2:
        return [0.0] * len(rewards)
    return [0.0 if r is None else r - (sum(known) - r) / (len(known) - 1) for r in rewards]


def _clip(value: float, low: float, high: float) -> float:
    return min(high, max(low, value))
