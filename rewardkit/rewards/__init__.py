"""From a spec to a Reward: composition and routing."""
