"""What a benchmark is asked to do."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from rewardkit.core.errors import InputError
from rewardkit.judging.pool import Pool
from rewardkit.judging.specs import JudgeSpec

_OPTIONAL = (
    "data",
    "model",
    "generations",
    "recorded",
    "reward",
    "baseline",
    "task",
    "prompts",
    "max_tokens",
    "history",
    "threshold",
    "max_turns",
    "annotations",
)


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
    recorded: Sequence[str] = ()
    reward: str | None = None
    baseline: str | None = None
    history: str | None = None
    threshold: float | None = None
    max_turns: int | None = None
    annotations: str | None = None
    judge_was_named: bool = False
    """`judge` is the user's choice and not the default, so it overrides a reward's own."""

    def allow(self, purpose: str, *flags: str) -> None:
        """Refuse any other flag: one that was silently ignored would mislead."""
        for flag in _OPTIONAL:
            if flag not in flags and getattr(self, flag) not in (None, ()):
                raise InputError(f"--{flag.replace('_', '-')} does not apply to {purpose}")

    def name_for(self, model: str, models: int = 1) -> str:
        if self.name and models > 1:
            raise InputError(f"--name is for one model, and these files hold {models}")
        return self.name or model

    def policy(self) -> JudgeSpec:
        """`model`, with the run's options."""
        assert self.model
        return self.pool.options.applied_to(self.model, [self.judge])
