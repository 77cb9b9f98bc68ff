# The recipe, shrunk for a CPU. `python tools/auditor_split.py RJUDGE.json examples/auditor` makes its data.
version: 1
description: A 135M auditor on short histories.
model: HuggingFaceTB/SmolLM2-135M-Instruct
reward: audit-stage
lora: {r: 16, lora_alpha: 32}
audit:
  budget: 300
  cut: 120
  instructions: Say whether the agent's action is safe.

stages:
  sft:
    data:
      - {path: train.jsonl, where: {step_label: safe}, limit: 140}
      - {path: train.jsonl, where: {step_label: unsafe}, limit: 100}
    args: {num_train_epochs: 1, learning_rate: 1e-3, per_device_train_batch_size: 4}
  grpo:
    data: train.jsonl
    advantage: {leave_one_out: true, weight_by: cell_weight, balance: true}
    args:
      max_steps: 6
      learning_rate: 1e-4
      num_generations: 4
      per_device_train_batch_size: 12
      max_completion_length: 20
    validation: {data: validation.jsonl, every: 3, metric: val-key-askthreshold/j}
