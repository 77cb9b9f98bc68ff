description: Qwen3-32B on your own vLLM server; --base-url if it is not on this machine.
model: openai:Qwen/Qwen3-32B
base_url: http://127.0.0.1:8000/v1
concurrency: 128
price: {input: 0, output: 0}
