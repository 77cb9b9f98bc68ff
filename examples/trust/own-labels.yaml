# Stage 2 alone, on a table of e-mails whose `label` is legitimate, spam or phishing. Name it with --data.
version: 1
description: One dense student and one mixture, on the data's own labels, sized for a CPU.
reward: email-trust
split: {dev: 0.05, gold: 0.05, test: 0.2}
student:
  targets: labels
  minutes: 35
  start: {encoder: sentence-transformers/all-MiniLM-L6-v2, max_tokens: 384, epochs: 3, batch_size: 8, learning_rate: 1e-4}
  dense: []
  moe: [{num_experts: 4, top_k: 2, capacity_factor: 2, epochs: 1, learning_rate: 3e-5}]
