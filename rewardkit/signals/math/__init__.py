"""Checking the final answer to a maths problem."""
