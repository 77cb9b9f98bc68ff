version: 1
description: Two routed tasks that a 135M model learns on a CPU in minutes. The topics are model-written.
model: HuggingFaceTB/SmolLM2-135M-Instruct
lora: {r: 8, lora_alpha: 16}

reward:
  name: instructions
  routes:
    brief:
      signals:
        five_words: {type: count, unit: words, target: 5, tolerance: 2}
    list:
      signals:
        three_lines: {type: count, unit: lines, target: 3, tolerance: 1}
        short: {type: length, max_words: 5, tolerance: 2}
      formula: three_lines * (0.5 + 0.5 * short)

stages:
  grpo:
    data:
      - &brief {path: topics.csv, share: 1, set: {data_source: brief}, prompt: "Describe {topic} in five words."}
      - &list {path: topics.csv, share: 1, set: {data_source: list}, prompt: "List three words about {topic}, one a line."}
    args:
      max_steps: 24
      learning_rate: 7e-4
      lr_scheduler_type: constant
      num_generations: 6
      per_device_train_batch_size: 12
      max_completion_length: 18
    validation:
      every: 12
      data:
        - {<<: *brief, path: held-out-topics.csv}
        - {<<: *list, path: held-out-topics.csv}
