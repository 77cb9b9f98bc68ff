# An lm-eval task whose metric is a reward. From the repository's root:
#   rewardkit eval lm-eval --data examples/lm-eval --task support --model hf:HuggingFaceTB/SmolLM2-135M-Instruct
task: support
dataset_path: json
dataset_kwargs: {data_files: {test: examples/lm-eval/tickets.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: "Customer: {{prompt}}\nSupport agent:"
doc_to_target: ""
generation_kwargs: {until: ["\n"], max_gen_toks: 48}
filter_list:
  - name: rewardkit
    filter:
      - function: !function rewardkit.evals.harness.RewardFilter
        reward: {type: length, max_words: 25} # or a preset, or the path of a YAML file
process_results: !function rewardkit.evals.harness.process_results
metric_list:
  - {metric: reward, aggregation: mean, higher_is_better: true}
  - {metric: reward_unscored, aggregation: mean, higher_is_better: false}
