"""The judge engine: retries, limits, budget, cache and verdict parsing."""
