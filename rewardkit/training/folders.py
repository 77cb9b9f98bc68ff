"""A stage's folder: what it was trained on, whether it is finished, and where to resume."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rewardkit.core.encoding import from_json, to_json
from rewardkit.core.errors import InputError
from rewardkit.data.text_files import read_text
from rewardkit.data.writing import atomic, write_json
from rewardkit.training.watch.logs import read_log

FORMAT = 1


@dataclass(frozen=True)
class StageFolder:
    path: Path

    @property
    def final(self) -> Path:
        return self.path / "final"

    @property
    def best(self) -> Path:
        return self.path / "best"

    @property
    def rollouts(self) -> Path:
        return self.path / "rollouts.jsonl"

    @property
    def validation(self) -> Path:
        return self.path / "validation.jsonl"

    @property
    def log(self) -> Path:
        return self.path / "log.jsonl"

    def used(self) -> tuple[float, float]:
        """The hours and judges' dollars of the whole run when this stage last logged."""
        rows = [row for _, row in read_log(self.log)] if self.log.exists() and self.log.stat().st_size else []
        return max(((row["hours"], row["judge_cost"]) for row in rows), default=(0.0, 0.0))

    def stopped_by(self) -> str | None:
        """The divergence watch's reason, if it ended the last sitting."""
        return str(stored["diverged"]) if (stored := self._record()) and stored.get("diverged") else None

    def check(self, identity: Mapping[str, Any]) -> None:
        """Resuming from another experiment's checkpoint would silently mix the two."""
        stored = self._record()
        if stored and (self.checkpoint() or stored["finished"]):
            current = from_json(to_json(identity))
            if changed := sorted(
                key for key in current | stored["identity"] if current.get(key) != stored["identity"].get(key)
            ):
                raise InputError(
                    f"{self.path} holds a run with another {', '.join(changed)}; choose another --out"
                )

    def is_finished(self, length: Any) -> bool:
        stored = self._record()
        return bool(stored and stored["finished"] and stored["length"] == length and self.final.is_dir())

    def mark(
        self, identity: Mapping[str, Any], length: Any, *, finished: bool, diverged: str | None = None
    ) -> None:
        record = {"format": FORMAT, "identity": identity, "length": length, "finished": finished}
        write_json(self.path / "stage.json", record | {"diverged": diverged})

    def checkpoint(self) -> Path | None:
        """The latest whole one. The trainer writes its state last, so a kill in mid-save leaves none."""
        whole = [
            state.parent for state in self.path.glob("checkpoint-*/trainer_state.json") if _is_json(state)
        ]
        return max(whole, key=step_of, default=None)

    def rewind(self, step: int) -> None:
        """Drop the logged rows that a run resumed at `step` will make again."""
        done = range(step + 1 if step else 0)
        for log, kept in ((self.rollouts, range(step)), (self.validation, done), (self.log, done)):
            if log.exists():
                with log.open("rb") as old, atomic(log) as new:
                    new.writelines(
                        line for line in old if line.endswith(b"\n") and from_json(line)["step"] in kept
                    )

    def _record(self) -> Any:
        path = self.path / "stage.json"
        if not path.exists():
            return None
        stored = from_json(read_text(path)) if _is_json(path) else None
        if not isinstance(stored, dict) or stored.get("format") != FORMAT:
            raise InputError(f"{path}: damaged, or from a later release; this one reads format {FORMAT}")
        return stored


def step_of(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])


def _is_json(path: Path) -> bool:
    try:
        from_json(path.read_bytes())
    except ValueError:
        return False
    return True
