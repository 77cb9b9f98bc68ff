"""Benchmarks that test a judge or a reward against known preferences."""
