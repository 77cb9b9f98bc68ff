"""Checks on text in any language that need no judge."""
