"""One short line a step, in place of the trainer's dump of every metric."""

from collections.abc import Callable
from typing import Any

from transformers import PrinterCallback, ProgressCallback, TrainerCallback

_SHOWN = ("loss", "reward", "frac_reward_zero_std", "completions/mean_length", "grad_norm", "eval_bank/value")


class _Lines(TrainerCallback):  # type: ignore[misc]
    def __init__(self, stage: str, say: Callable[[str], None]) -> None:
        self._stage, self._say = stage, say

    def on_log(self, args: Any, state: Any, control: Any, logs: dict[str, Any], **_: Any) -> None:
        names = [name for name in logs if name in _SHOWN or name.startswith(("val-", "eval_accuracy"))]
        figures = [f"{name} {logs[name]:.3g}" for name in names if logs[name] is not None]
        if figures and state.is_world_process_zero:
            self._say(f"{self._stage} {state.global_step}/{state.max_steps}: {', '.join(figures)}")


def show_progress(trainer: Any, stage: str, say: Callable[[str], None]) -> None:
    """The other metrics are in trainer_state.json, and wherever `report_to` sends them."""
    trainer.remove_callback(PrinterCallback)
    trainer.remove_callback(ProgressCallback)
    trainer.add_callback(_Lines(stage, say))
