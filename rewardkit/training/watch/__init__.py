"""Noticing that a training run is going wrong, while it runs or from its log."""
