"""The share of a GRPO step's time that the reward takes, over three steps of the CPU recipe.

    python tools/reward_overhead.py

The reward's time includes its metrics and the rollout log.
"""

import json
import tempfile
import time
from pathlib import Path
from typing import Any
from unittest.mock import patch

from rewardkit.cli.train import train
from rewardkit.rewards.trl import TrlReward

RECIPE = Path(__file__).parents[1] / "examples/training/cpu.yaml"


def main() -> None:
    call, seconds = TrlReward.__call__, []

    def timed(*arguments: Any, **keywords: Any) -> Any:
        start = time.perf_counter()
        values = call(*arguments, **keywords)
        seconds.append(time.perf_counter() - start)
        return values

    with tempfile.TemporaryDirectory() as out, patch.object(TrlReward, "__call__", timed):
        train(RECIPE, Path(out), ["stages.grpo.args.max_steps=3", "stages.grpo.validation="])
        log = json.loads(Path(out, "grpo/trainer_state.json").read_text())["log_history"]
    step, reward = log[-1]["train_runtime"] / 3, sum(seconds) / 3
    print(f"a step takes {step:.1f} s and its reward {1000 * reward:.1f} ms: {reward / step:.3%}")


if __name__ == "__main__":
    main()
