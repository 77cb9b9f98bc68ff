"""Benchmark runners and leaderboards. A benchmark is a function from a `Job` to its `Run`s."""

from rewardkit.core.registry import Registry

BENCHMARKS = Registry("benchmark", {"ablationbench": "rewardkit.evals.ablationbench.runner:run"})
