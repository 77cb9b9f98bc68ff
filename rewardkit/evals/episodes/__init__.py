"""Multi-turn episodes in text environments."""

from rewardkit.evals.episodes.environments import Environment, Start, Step

__all__ = ["Environment", "Start", "Step"]
