"""Benchmarks in which a judge grades the responses of a model."""
