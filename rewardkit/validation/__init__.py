"""Knowing before training: audits of rewards, and judges measured against people."""
