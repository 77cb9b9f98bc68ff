description: Qwen3-32B in this process, on two GPUs. Needs the vllm extra.
model: vllm:Qwen/Qwen3-32B
options: {tensor_parallel_size: 2, max_model_len: 32768}
