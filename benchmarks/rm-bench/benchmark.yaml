# RM-Bench (Liu et al., ICLR 2025).
github: THU-KEG/RM-Bench/73c52d7b27
files:
  all: [data/total_dataset.json]
  chat: [data/chat_filtered.json]
sizes: {chat: 129, math: 529, code: 228, safety: 441}
