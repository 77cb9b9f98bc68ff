# AblationBench (ABForge): where its data lives, and how a policy is run. Decoding is greedy, thinking off.
version: 1
hub: SlowGuess/abforge-data
papers:
  "200": eval/ablationbench_200.jsonl
  "1000": eval/ablationbench_1000.jsonl
tasks:
  task1: {max_tokens: 5120, stop: </Result>}
  task2: {max_tokens: 4096, stop: </Proposed_Plan>}
