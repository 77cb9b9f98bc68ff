"""Scoring a large table on every core. The verifiers are pure Python, so threads would not help."""

import os
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context

from rewardkit.core.sample import Sample
from rewardkit.core.score import Score
from rewardkit.rewards.reward import Reward
from rewardkit.signals.function import PythonFunction

_FEWEST_ROWS, _CHUNK, _MOST_WORKERS = 10_000, 1_000, 16

_work: tuple[Reward, Sequence[Sample]]
"""In a worker, what it inherited. Pickling the samples would cost much of what is gained."""


def is_worth_forking(reward: Reward, rows: int) -> bool:
    """Only our own verifiers: a judge has one budget to keep, and other code may not survive a fork."""
    own = all(
        not recipe.judged and all(map(_is_built_in, recipe.verifiers.values()))
        for recipe in reward._plan.recipes()
    )
    return own and rows >= _FEWEST_ROWS and _workers() > 1


@contextmanager
def scoring_in_chunks(reward: Reward, samples: Sequence[Sample]) -> Iterator[Iterator[list[Score]]]:
    """The scores in order, without their details. The workers start on entry."""
    pool = ProcessPoolExecutor(_workers(), get_context("fork"), _inherit, (reward, samples))
    try:
        yield pool.map(_score, range(0, len(samples), _CHUNK))
    finally:
        pool.shutdown(cancel_futures=True)


def _is_built_in(signal: object) -> bool:
    return type(signal).__module__.startswith("rewardkit.") and not isinstance(signal, PythonFunction)


def _workers() -> int:
    return min(_MOST_WORKERS, len(os.sched_getaffinity(0))) if sys.platform == "linux" else 1


def _inherit(reward: Reward, samples: Sequence[Sample]) -> None:
    global _work
    _work = reward, samples


def _score(start: int) -> list[Score]:
    reward, samples = _work
    return [
        Score(score.value, score.parts, score.error)
        for score in reward.score(samples[start : start + _CHUNK])
    ]
