import json

import pytest

from tests.support import tiny


@pytest.fixture
def recipe(tmp_path, jsonl):
    """Write a two-step GRPO config for a tiny model, with these changes to its stage."""
    tiny.save(tmp_path / "tiny")
    for name, numbers in (("rows", range(8)), ("bank", range(8, 12))):
        jsonl(
            f"{name}.jsonl",
            [{"prompt": f"Say {n}", "hint": f"The secret is to say {n} twice."} for n in numbers],
        )

    def write(args=(), **stage):
        usual = {
            "max_steps": 2,
            "learning_rate": 0.01,
            "num_generations": 4,
            "per_device_train_batch_size": 8,
        }
        grpo = {"data": "rows.jsonl", "args": usual | {"max_completion_length": 8} | dict(args), **stage}
        reward = "episode" if "episodes" in stage else {"type": "count", "min": 6, "tolerance": 1}
        config = {"model": "tiny", "reward": reward, "lora": {"r": 2}, "stages": {"grpo": grpo}}
        (tmp_path / "c.json").write_text(json.dumps(config, indent=1))
        return "c.json"

    return write
