"""Rewards in trainers, and `rewardkit train`."""
