"""The point baseline."""
