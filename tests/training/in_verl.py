"""Run by verl's venv: scores rows.parquet as verl's trainer would, under the given Hydra overrides."""

import asyncio
import json
import sys
from pathlib import Path

import numpy as np
import verl
from hydra import compose, initialize_config_dir
from transformers import AutoTokenizer
from verl.trainer.ppo.metric_utils import process_validation_metrics
from verl.trainer.ppo.reward import load_reward_manager
from verl.utils.dataset.rl_dataset import RLHFDataset

with initialize_config_dir(str(Path(verl.__file__).parent / "trainer/config"), version_base=None):
    config = compose("ppo_trainer", overrides=sys.argv[1:])
tokenizer = AutoTokenizer.from_pretrained("HuggingFaceTB/SmolLM2-135M-Instruct")
rows = list(map(RLHFDataset(["rows.parquet"], tokenizer, config.data).__getitem__, range(3)))


async def scored(manager, row):
    tokens = tokenizer(row["extra_info"]["response"], return_tensors="pt")
    tensors = {"responses": tokens["input_ids"], "attention_mask": tokens["attention_mask"]}
    columns = {
        name: np.array([row[name]], dtype=object) for name in ("data_source", "reward_model", "extra_info")
    }
    return await manager.run_single(verl.DataProto.from_dict(tensors, columns))


async def main():
    manager = load_reward_manager(config, tokenizer)
    results = await asyncio.gather(*(scored(manager, row) for row in rows))
    extras = {key: [r["reward_extra_info"][key] for r in results] for key in results[0]["reward_extra_info"]}
    means = process_validation_metrics([row["data_source"] for row in rows], list("abc"), extras)
    parts = {
        s: {k: v["mean@1"] for k, v in m.items() if k not in ("score", "unscored")} for s, m in means.items()
    }
    print(json.dumps({"scores": [result["reward_score"] for result in results], "validation": parts}))


asyncio.run(main())
