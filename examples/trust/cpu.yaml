# Both stages, shrunk for a CPU. Name the chains with --data and a model that writes JSON with --proposer.
version: 1
description: The keyless judge as the teacher of a small student.
reward: email-trust
teacher: keyless
search: {chains: 60, errors: 2}
student:
  start: {encoder: sentence-transformers/all-MiniLM-L6-v2, max_tokens: 128, epochs: 6, batch_size: 8, learning_rate: 2e-4}
  dense: [{axis_weights: composite}]
  moe: [{num_experts: 4, capacity_factor: 2, epochs: 2}]
