# Both stages, shrunk for a CPU. Name some 500 chains with --data and a model that writes JSON with --proposer.
version: 1
description: The keyless judge as the teacher of a small student.
reward: two-axes.yaml
teacher: keyless
split: {dev: 0.12, gold: 0.05, test: 0.1}
search: {chains: 40, errors: 2}
student:
  start: {encoder: sentence-transformers/all-MiniLM-L6-v2, max_tokens: 128, epochs: 3, batch_size: 8, learning_rate: 2e-4}
  dense: [{epochs: 5}]
  moe: [{num_experts: 4, capacity_factor: 2, epochs: 1, learning_rate: 5e-5}]
