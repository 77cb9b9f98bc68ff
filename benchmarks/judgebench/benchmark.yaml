# JudgeBench (Tan et al., ICLR 2025). Labels come from each question's known answer.
github: ScalerLab/JudgeBench/e2c52c284e
files:
  gpt: ["data/dataset=judgebench,response_model=gpt-4o-2024-05-13.jsonl"]
  claude: ["data/dataset=judgebench,response_model=claude-3-5-sonnet-20240620.jsonl"]
# By how a pair's `source` begins.
sections:
  knowledge: [mmlu-pro]
  reasoning: [livebench-reasoning]
  math: [livebench-math]
  coding: [livecodebench]
