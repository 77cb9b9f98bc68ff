"""What a benchmark is asked to do."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from rewardkit.judging.pool import Pool
from rewardkit.judging.specs import JudgeSpec


@dataclass(frozen=True)
class Job:
    pool: Pool
    judge: JudgeSpec
    progress: Callable[[str, int], AbstractContextManager[Callable[[int], object]]]
    """Opens a progress display from a label and a total."""
    data: str | None = None
    model: JudgeSpec | None = None
    generations: Sequence[str] = ()
    task: str | None = None
    prompts: Path | None = None
    max_tokens: int | None = None
    limit: int | None = None
    name: str | None = None

    def policy(self) -> JudgeSpec:
        """`model`, with the run's options."""
        assert self.model
        return self.pool.options.applied_to(self.model, [self.judge])
