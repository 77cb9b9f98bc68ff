"""Gated search over a multi-axis judge's prompt, and over the students distilled from it."""
