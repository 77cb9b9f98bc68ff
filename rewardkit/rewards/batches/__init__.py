"""Scoring a table of any size, a chunk at a time: in this process, on every core, or on Ray."""
