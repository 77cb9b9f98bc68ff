description: A small encoder as a reward model, on people's choices of the more convincing argument. Runs on a CPU.
model: sentence-transformers/all-MiniLM-L6-v2
stages:
  reward:
    # UKPConvArg1Strict (Habernal and Gurevych, 2016; CC BY 4.0) as {prompt, chosen, rejected, group} rows,
    # where a group is a debate. Give your copy with --set stages.reward.data=PATH.
    data: convincing-arguments.jsonl.gz
    held_out: 0.25
    args:
      max_steps: 100
      per_device_train_batch_size: 16
      learning_rate: 5e-5
      warmup_steps: 10
      bf16: false # true is several times faster on a GPU, or a CPU with bfloat16 matrix units
