# First: examples/study/make-games.sh
version: 1
description: GRPO with SDAR on small TextWorld games, sized for a CPU.
model: HuggingFaceTB/SmolLM2-135M-Instruct
reward: episode
lora: {r: 8, lora_alpha: 16}

stages:
  sft: # a model this small never types a listed command by itself
    data: games/any-command.jsonl
    args: {num_train_epochs: 1, learning_rate: 2e-3, per_device_train_batch_size: 4}
  grpo:
    data: games/train
    episodes: {max_turns: 2}
    sdar: {lambda: 0.01, beta: 5, column: solution}
    args:
      max_steps: 8
      learning_rate: 1e-3
      lr_scheduler_type: constant
      num_generations: 8
      per_device_train_batch_size: 8
      max_completion_length: 8
    validation: {data: games/held-out, every: 8}
