"""Samples, scores, the signal protocol, formulas and errors."""
