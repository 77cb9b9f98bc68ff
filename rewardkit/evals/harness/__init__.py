"""lm-eval, both ways. A task's YAML names these two with `!function`; see docs/benchmarks.md."""

from rewardkit.evals.harness.metric import RewardFilter, process_results

__all__ = ["RewardFilter", "process_results"]
