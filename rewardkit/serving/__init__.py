"""A reward over HTTP."""
